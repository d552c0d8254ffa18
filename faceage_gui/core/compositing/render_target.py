"""The mapping from a head's layers to the output image, and the working resolution there."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.compositing.layers import FlowField, Layer
from faceage_gui.core.compositing.warps import WarpMesh
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.imaging.crop import Box, Crop
from faceage_gui.core.imaging.filters import lerp, make_pixel_grid, sample_bilinear
from faceage_gui.core.render.rasteriser import rasterise_triangles

_PREVIEW_SCALE, _EXPORT_SCALE = 0.6, 1.1
_MAX_PIXELS_PER_MM = 4.0
_FLOW_MARGIN_MM = 9
_HOLE_MARGIN_WORKING_PX = 2.5
_MIN_FULL_RESOLUTION_SCALE = 0.999


@dataclass(frozen=True, eq=False)
class RenderTarget:
    projected_head: ProjectedHead
    output_crop: Crop

    @cached_property
    def to_layer(self) -> FloatArray:
        """(2, 3) affine map from output pixels to layer pixels."""
        return self.output_crop.compute_affine_to(self.projected_head.crop)

    @property
    def layer_crop(self) -> Crop:
        """The output image as a crop of the layers. Its box has fractional edges."""
        edges = self.projected_head.crop.from_photo(np.reshape(self.output_crop.box, (2, 2)) - 0.5) + 0.5
        return Crop(tuple(edges.ravel().tolist()), self.output_crop.size)

    @cached_property
    def scale(self) -> FloatArray:
        return 1 / np.diag(self.to_layer)

    @property
    def is_full_resolution(self) -> bool:
        """At the photo's own resolution, as in an export, quality comes before speed."""
        return bool(self.output_crop.scale.min() > _MIN_FULL_RESOLUTION_SCALE)

    @cached_property
    def pixels_per_mm(self) -> float:
        return float(self.projected_head.pixels_per_mm * self.scale.mean())

    @cached_property
    def box(self) -> Box:
        return self.output_crop.compute_bounding_box(
            self.to_output(np.array([(0, 0), np.subtract(self.projected_head.crop.size, 1)]))
        )

    def to_output(self, points: FloatArray) -> FloatArray:
        """Map `points` (N, 2) from layer pixels to output pixels."""
        return (points - self.to_layer[:, 2]) * self.scale

    def make_working_crop(self, points: FloatArray, margin_mm: float, resolution_scale: float = 1.0) -> Crop:
        """Crop the output around its `points` (N, 2), at the working resolution times `resolution_scale`."""
        low, high = np.reshape(self.box, (2, 2))
        x, y, margin = points[:, 0], points[:, 1], margin_mm * self.pixels_per_mm
        corners = np.array([(x.min() - margin, y.min() - margin), (x.max() + margin, y.max() + margin)])
        left, top, right, bottom = box = self.output_crop.compute_bounding_box(np.clip(corners, low, high - 1))
        max_scale = _EXPORT_SCALE if self.is_full_resolution else _PREVIEW_SCALE
        scale = min(1.0, resolution_scale * min(max_scale, _MAX_PIXELS_PER_MM / self.pixels_per_mm))
        return Crop.from_box(box, max(2, round(scale * max(right - left, bottom - top))))

    def compute_flow(
        self, warp_mesh: WarpMesh, layer: Layer, extent_points: FloatArray, resolution_scale: float
    ) -> FlowField:
        """Compute the backward flow of `layer` over the bounding box of `extent_points` (N, 2), in layer pixels."""
        working_crop = self.make_working_crop(self.to_output(extent_points), _FLOW_MARGIN_MM, resolution_scale)
        coordinates = working_crop.from_photo(self.to_output(warp_mesh.points + warp_mesh.displacements))
        raster = rasterise_triangles(coordinates, warp_mesh.depth, warp_mesh.triangles, working_crop.size)
        hole_distance_px = sample_bilinear(layer.hole_distance_px, warp_mesh.points)
        margin_px = _HOLE_MARGIN_WORKING_PX / (self.scale * working_crop.scale).min() + 1 - hole_distance_px
        coverage = lerp(margin_px, -1.0, np.broadcast_to(warp_mesh.occlusion, margin_px.shape))
        values = raster.interpolate_values(
            np.column_stack([-warp_mesh.displacements * self.scale, coverage]), warp_mesh.triangles
        )
        return FlowField.from_raw_displacements(values, working_crop.box)

    def warp_map(self, values: FloatArray, flow: FlowField, working_crop: Crop) -> FloatArray:
        """Warp `values` (h, w), in layer pixels, along `flow`, and resample the result to `working_crop`."""
        coarse = Crop(flow.box, (flow.displacements.shape[1], flow.displacements.shape[0]))
        to_layer = self.to_layer @ np.linalg.inv(coarse.from_photo_matrix)
        displacements = cv2.transform(flow.displacements, np.pad(self.to_layer[:, :2], ((0, 0), (0, 1))))
        coordinates = cv2.transform(make_pixel_grid(coarse.shape), to_layer) + displacements
        return coarse.resample_map(sample_bilinear(values, coordinates) * flow.displacements[..., 2], working_crop)
