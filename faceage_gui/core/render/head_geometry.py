"""A head as a list of textured parts: the input of the viewport, the exporters and the compositor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from faceage_gui.core.arrays import BoolArray, FloatArray, Image, IndexArray
from faceage_gui.core.head.mesh import HeadMesh

type TextureSource = Image | Callable[[], Image] | None
"""An atlas, a function that is called only if the atlas is needed, or None for clay."""


@dataclass(frozen=True, eq=False)
class HeadPart:
    """The triangles of `mesh` that `triangle_mask` (T,) selects, or all, at `vertices` (V, 3) mm in the head frame."""

    name: str
    mesh: HeadMesh
    vertices: FloatArray
    texture_source: TextureSource = None
    triangle_mask: BoolArray | None = None

    @cached_property
    def texture(self) -> Image | None:
        return self.texture_source() if callable(self.texture_source) else self.texture_source

    @property
    def triangles(self) -> IndexArray:
        return self.mesh.triangles if self.triangle_mask is None else self.mesh.triangles[self.triangle_mask]

    @property
    def uv_triangles(self) -> IndexArray:
        return self.mesh.uv_triangles if self.triangle_mask is None else self.mesh.uv_triangles[self.triangle_mask]


@dataclass(frozen=True, eq=False)
class HeadGeometry:
    """`parts` have unique names, and the first is the skin."""

    parts: tuple[HeadPart, ...]

    @staticmethod
    def from_mesh(mesh: HeadMesh, vertices: FloatArray, texture: TextureSource = None) -> HeadGeometry:
        """Split the morphable model's `mesh` into skin and eyes, which share `vertices` (V, 3) mm and `texture`."""
        masks = _compute_part_masks(mesh)
        return HeadGeometry(tuple(HeadPart(name, mesh, vertices, texture, mask) for name, mask in masks.items()))

    @property
    def skin(self) -> HeadPart:
        return self.parts[0]

    @cached_property
    def merged_parts(self) -> tuple[HeadPart, ...]:
        """One part for each draw call: those that share mesh, vertices and texture merge under the first's name."""
        merged: dict[tuple[int, int, int], HeadPart] = {}
        for part in self.parts:
            key = id(part.mesh), id(part.vertices), id(part.texture_source)
            if first := merged.get(key):
                mask = None
                if first.triangle_mask is not None and part.triangle_mask is not None:
                    mask = first.triangle_mask | part.triangle_mask
                part = replace(first, triangle_mask=None if mask is None or mask.all() else mask)
            merged[key] = part
        return tuple(merged.values())


@lru_cache(maxsize=4)
def _compute_part_masks(mesh: HeadMesh) -> dict[str, BoolArray | None]:
    if "eyes" not in mesh.regions:
        return {"skin": None}
    is_eye = mesh.regions["eyes"][mesh.triangles].mean(axis=1) > 0.5
    return {"skin": ~is_eye, "eyes": is_eye}
