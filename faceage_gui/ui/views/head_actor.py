"""One head in a VTK renderer, updated in place."""

from collections.abc import Callable

import numpy as np
import pyvista
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper, vtkTexture

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.render.draw import CLAY_COLOUR
from faceage_gui.core.render.head_geometry import HeadGeometry, HeadPart
from faceage_gui.ui.viewport_model import RenderStyle

LIGHTS = (((-0.35, 0.45, 0.82), 0.72), ((0.7, -0.05, 0.7), 0.26), ((0.2, 0.5, -0.6), 0.3))
"""The position in the camera's frame and the intensity of the key, fill and rim lights."""
_TEXTURED_AMBIENT_DIFFUSE, _CLAY_AMBIENT_DIFFUSE = (0.5, 0.65), (0.3, 0.8)
_EDGE_COLOUR, _EDGE_OPACITY = (0.13, 0.2, 0.3), 0.55
_NEAR_CLIP_FACTOR, _FAR_CLIP_FACTOR = 0.3, 2


class HeadActor:
    """The lights, the camera, and one VTK actor for each merged part of a `HeadGeometry`."""

    def __init__(self, renderer: pyvista.Renderer) -> None:
        self.renderer = renderer
        self._part_actors: dict[str, _PartActor] = {}
        for position, intensity in LIGHTS:
            renderer.add_light(pyvista.Light(position=position, light_type="camera light", intensity=intensity))

    def hide_geometry(self) -> None:
        for actor in self._part_actors.values():
            actor.hide_part()

    def show_geometry(
        self,
        geometry: HeadGeometry,
        style: RenderStyle,
        get_normals: Callable[[HeadPart], FloatArray],
        skin_colours: Image | None = None,
    ) -> None:
        """Display `geometry`, uploading only the arrays that changed. `skin_colours` (V, 3) override the texture."""
        parts = {part.name: part for part in geometry.merged_parts}
        for name in self._part_actors.keys() - parts.keys():
            self._part_actors[name].hide_part()
        for name, part in parts.items():
            if name not in self._part_actors:
                self._part_actors[name] = _PartActor(self.renderer)
            colours = skin_colours if part.mesh is geometry.skin.mesh else None
            self._part_actors[name].show_part(part, style, get_normals, colours)

    def set_camera(self, camera: Camera, height_px: int) -> None:
        """Match `camera`, which is for an image `height_px` high with a central principal point."""
        vtk_camera = self.renderer.GetActiveCamera()
        distance = -camera.translation[2]
        vtk_camera.SetPosition(camera.position)
        vtk_camera.SetFocalPoint(camera.position - camera.rotation[2] * distance)
        vtk_camera.SetViewUp(camera.rotation[1])
        vtk_camera.SetViewAngle(np.degrees(2 * np.arctan(height_px / 2 / camera.focal_length)))
        vtk_camera.SetClippingRange(_NEAR_CLIP_FACTOR * distance, _FAR_CLIP_FACTOR * distance)


class _PartActor:
    def __init__(self, renderer: pyvista.Renderer) -> None:
        self._poly_data = pyvista.PolyData()
        self._mapper = vtkPolyDataMapper()
        self._mapper.SetInputData(self._poly_data)
        self._actor = vtkActor()
        self._actor.SetMapper(self._mapper)
        self._atlas = pyvista.ImageData()
        self._texture = vtkTexture()
        self._texture.SetInputData(self._atlas)
        self._texture.InterpolateOn()
        self._texture.RepeatOff()
        self._topology: tuple[HeadMesh, bytes | None] | None = None
        self._uploaded: dict[str, object] = {}
        renderer.AddActor(self._actor)

    def hide_part(self) -> None:
        self._actor.VisibilityOff()
        self._uploaded.clear()

    def show_part(
        self, part: HeadPart, style: RenderStyle, get_normals: Callable[[HeadPart], FloatArray], colours: Image | None
    ) -> None:
        topology = part.mesh, None if part.triangle_mask is None else part.triangle_mask.tobytes()
        if topology != self._topology:
            self._topology = topology
            self._create_poly_data(part)
        point_data, vertex_indices = self._poly_data.point_data, part.mesh.uv_vertex_indices
        texture = part.texture if colours is None and style in (RenderStyle.PHOTO, RenderStyle.RELIT) else None
        is_textured = texture is not None
        is_lit = not (is_textured and style is RenderStyle.PHOTO)
        if self._mark_uploaded("points", part.vertices):
            self._poly_data.points[:] = part.vertices[vertex_indices]
        if is_lit and self._mark_uploaded("normals", part.vertices):
            point_data["Normals"][:] = get_normals(part)[vertex_indices]
        if colours is not None and self._mark_uploaded("colours", colours):
            point_data["colours"][:] = colours[vertex_indices]
        if texture is not None and self._mark_uploaded("texture", texture):
            self._atlas.dimensions = (*texture.shape[1::-1], 1)
            self._atlas.point_data.set_scalars(texture.reshape(-1, 3), "colours")
        self._actor.SetTexture(self._texture if is_textured else None)
        self._mapper.SetScalarVisibility(colours is not None)
        self._actor.VisibilityOn()
        ambient, diffuse = _TEXTURED_AMBIENT_DIFFUSE if is_textured else _CLAY_AMBIENT_DIFFUSE
        material = self._actor.GetProperty()
        material.SetLighting(is_lit)
        material.SetColor(np.array(CLAY_COLOUR) / 255 if colours is None and not is_textured else np.ones(3))
        material.SetAmbient(ambient if is_lit else 0.0)
        material.SetDiffuse(diffuse if is_lit else 1.0)
        material.SetEdgeVisibility(style is RenderStyle.WIREFRAME)
        material.SetEdgeColor(*_EDGE_COLOUR)
        material.SetEdgeOpacity(_EDGE_OPACITY)

    def _mark_uploaded(self, name: str, array: object) -> bool:
        """Record `array` as the source of the buffer `name`, and return whether that is a change."""
        previous, self._uploaded[name] = self._uploaded.get(name), array
        return previous is not array

    def _create_poly_data(self, part: HeadPart) -> None:
        """Allocate one point for each UV coordinate, as OpenGL requires, which duplicates the seam's vertices."""
        shape = (len(part.mesh.uv), 3)
        self._poly_data = pyvista.PolyData.from_regular_faces(np.zeros(shape, np.float32), part.uv_triangles)
        self._poly_data.active_texture_coordinates = part.mesh.uv.astype(np.float32)
        self._poly_data.point_data.active_normals = np.zeros(shape, np.float32)
        self._poly_data.point_data.set_scalars(np.zeros(shape, np.uint8), "colours")
        self._mapper.SetInputData(self._poly_data)
        self._uploaded.clear()
