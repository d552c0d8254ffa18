"""Software rasterisation, mesh drawing, lighting and the UV atlas."""
