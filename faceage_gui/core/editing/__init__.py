"""Shape editing and anthropometric measurement of a head mesh."""
