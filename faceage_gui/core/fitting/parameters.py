"""The fit's parameter vector, and the mesh and camera that it gives in each view."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.fitting.basis import FitBasis
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.imaging.colour import PHOTOMETRIC_OPPONENT_MATRIX

CAMERA_PARAMETER_COUNT = 7
"""Yaw, pitch and roll in radians; principal point in pixels; log pixels per mm; log distance in mm."""
LIGHT_PARAMETER_COUNT = 11
"""Nine spherical harmonics of log brightness, then a colour cast in the two opponent channels."""


def pack_camera_parameters(camera: Camera) -> FloatArray:
    pose, distance = camera.pose, -camera.translation[2]
    angles = np.radians([pose.yaw, pose.pitch, pose.roll])
    return np.array([*angles, *camera.principal_point, *np.log([camera.focal_length / distance, distance])])


@dataclass(frozen=True)
class ViewColumns:
    expression: IndexArray
    camera: IndexArray
    light: IndexArray


@dataclass(eq=False)
class FitParameters:
    """`values` holds shape, colour, then each view's expression, camera and light.

    `shape_offset` (V, 3) mm is the displacement outside the PCA basis; `view_offsets` add one for each view.
    """

    basis: FitBasis
    view_count: int
    shape_columns: IndexArray = field(init=False)
    colour_columns: IndexArray = field(init=False)
    view_columns: list[ViewColumns] = field(init=False)

    def __post_init__(self) -> None:
        model = self.basis.model
        sizes = [len(model.shape), len(model.colour)]
        sizes += [len(model.expressions.names), CAMERA_PARAMETER_COUNT, LIGHT_PARAMETER_COUNT] * self.view_count
        self.shape_columns, self.colour_columns, *view_blocks = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        self.view_columns = [ViewColumns(*view_blocks[3 * index : 3 * index + 3]) for index in range(self.view_count)]
        self.values = np.zeros(sum(sizes))
        self.shape_offset = np.zeros_like(self.basis.mean)
        self.view_offsets = [self.shape_offset] * self.view_count
        self._vertex_cache: dict[int, tuple[FloatArray, FloatArray]] = {}

    def get_geometry_columns(self, view_index: int) -> IndexArray:
        return np.concatenate(
            [self.shape_columns, self.view_columns[view_index].expression, self.view_columns[view_index].camera]
        )

    def set_camera(self, view_index: int, camera: Camera) -> None:
        self.values[self.view_columns[view_index].camera] = pack_camera_parameters(camera)

    def get_light(self, view_index: int) -> FloatArray:
        """Return the view's (9, 3) spherical-harmonic coefficients, in log RGB."""
        values = self.values[self.view_columns[view_index].light]
        light = np.repeat(values[:9, None], 3, axis=1)
        light[0] = np.linalg.solve(PHOTOMETRIC_OPPONENT_MATRIX, values[[0, 9, 10]])
        return light

    def compute_view_geometry(self, view_index: int) -> ViewGeometry:
        columns = self.view_columns[view_index]
        weights = self.values[np.concatenate([self.shape_columns, columns.expression])]
        if view_index not in self._vertex_cache or not np.array_equal(self._vertex_cache[view_index][0], weights):
            self._vertex_cache[view_index] = weights, self.basis.synthesise_vertices(weights)
        vertices = self._vertex_cache[view_index][1] + self.shape_offset + self.view_offsets[view_index]
        return ViewGeometry(self.basis, vertices, self.values[columns.camera])


@dataclass(frozen=True, eq=False)
class ViewGeometry:
    """The current mesh and camera of one view."""

    basis: FitBasis
    vertices: FloatArray
    camera_parameters: FloatArray

    @property
    def pixels_per_mm(self) -> float:
        return float(np.exp(self.camera_parameters[5]))

    @cached_property
    def camera(self) -> Camera:
        distance = float(np.exp(self.camera_parameters[6]))
        rotation = Pose(*np.degrees(self.camera_parameters[:3])).rotation
        return Camera(rotation, np.array([0, 0, -distance]), self.pixels_per_mm * distance, self.camera_parameters[3:5])

    @cached_property
    def normals(self) -> FloatArray:
        return compute_vertex_normals(self.vertices, self.basis.triangles)

    def compute_projection_jacobian(self, points: FloatArray, directions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Differentiate the projections of `points` (N, 3) along the image `directions` (N, 2).

        Returns the derivatives with respect to the points (N, 3) and to the camera parameters (N, 7).
        """
        camera = self.camera
        distance = -camera.translation[2]
        rotated = points @ camera.rotation.T
        depth = distance - rotated[:, 2]
        lateral_gradient = directions * (camera.focal_length, -camera.focal_length) / depth[:, None]
        scale_gradient = lateral_gradient[:, 0] * rotated[:, 0] + lateral_gradient[:, 1] * rotated[:, 1]
        rotated_jacobian = np.column_stack([lateral_gradient, scale_gradient / depth])
        yaw = self.camera_parameters[0]
        axes = np.array([(0, 1, 0), (-np.cos(yaw), 0, np.sin(yaw)), -camera.rotation[:, 2]])
        angle_jacobian = np.cross(rotated, rotated_jacobian) @ axes.T
        camera_jacobian = np.column_stack(
            [angle_jacobian, directions, scale_gradient, scale_gradient * (1 - distance / depth)]
        )
        return rotated_jacobian @ camera.rotation, camera_jacobian
