"""Rendering of one photo with the changes of every head in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.ageing.methods import AgeTransformer
from faceage_gui.core.arrays import BoolArray, Image
from faceage_gui.core.compositing.compositor import HeadCompositor
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.imaging.colour import convert_to_grey
from faceage_gui.core.imaging.crop import Box, Crop
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.retouching import retouch_photo


@dataclass(frozen=True, eq=False)
class PreviewCrop:
    """`box` of the edited photo. `is_head_only`: a head is rotated so far that it is drawn without the background."""

    image: Image
    box: Box
    is_head_only: bool


@dataclass(frozen=True, eq=False)
class HeadView:
    """One head in the photo of its view `view_index`."""

    evaluator: HeadEvaluator
    view_index: int

    @property
    def pose(self) -> Pose | None:
        """A visit's pose applies only to its selected photo."""
        return self.evaluator.visit.pose if self.view_index == self.evaluator.view_index else None

    @property
    def is_changed(self) -> bool:
        return bool(self.evaluator.age_transform or self.pose or self.evaluator.get_edit_offset(self.view_index).any())

    @property
    def compositor(self) -> HeadCompositor:
        return self.evaluator.get_compositor(self.view_index)

    @property
    def is_head_only(self) -> bool:
        return self.pose is not None and self.compositor.is_head_only(self.pose)

    @property
    def pixels_per_mm(self) -> float:
        """Inverse depth. The fits' own depths are not comparable, since each has its own focal length."""
        camera = self.evaluator.fit.views[self.view_index].camera
        return float(camera.focal_length / -camera.translation[2])

    def compute_head_mask(self, crop: Crop) -> BoolArray:
        """Return where the photographed head is in `crop`."""
        mattes = self.evaluator.reconstruction.mattes[self.view_index]
        return mattes.crop.resample_map(cv2.convertScaleAbs(mattes.head, alpha=255), crop) > 127

    def age_image(self, image: Image, use_cache: bool) -> Image:
        """Age the skin and hair in `image`, the whole unedited photo at any size."""
        head = self.evaluator
        if head.age_transform is None:
            return image
        arguments = head.get_age_transformer(self.view_index), head.age_transform, image
        if use_cache:
            return head.get_or_compute(AgeTransformer.age_photo, *arguments)
        return AgeTransformer.age_photo(*arguments)

    def warp_image(self, image: Image, crop: Crop) -> Image:
        """Retouch, reshape and rotate the head in `image`, which shows `crop` of the photo."""
        head, fit = self.evaluator, self.evaluator.reconstruction.fit
        offset = head.get_edit_offset(self.view_index) + head.age_offset
        if not (self.pose or offset.any()):
            return image
        vertices = fit.compute_vertices(self.view_index)
        if head.crease_fade_weights is not None:
            camera = crop.transform_camera(fit.views[self.view_index].camera)
            image = retouch_photo(image, head.crease_fade_weights, vertices, head.mesh.triangles, camera)
        geometry = head.create_geometry(vertices + offset / head.head_scale, lambda: head.texture)
        relight_offsets = head.relighting_offset / head.head_scale
        return self.compositor.render_geometry(image, geometry, self.pose, crop.box, relight_offsets)


class PhotoCompositor:
    """Composites `heads`, which are views of one photo, from far to near. Pixels that none changes are bit-exact.

    Each head is rendered from the unedited photo, so that its pixels depend on no other head's settings.
    """

    def __init__(self, heads: Sequence[HeadView]) -> None:
        self._primary = heads[0]
        self._observation = heads[0].evaluator.visit.observations[heads[0].view_index]
        # A head that is drawn without the background replaces the whole image, so it goes first.
        self._heads = sorted(heads, key=lambda head: (not head.is_head_only, head.pixels_per_mm))

    def render_image(self, max_side: int | None = None) -> Image:
        """Render the whole photo, with no side over `max_side` pixels."""
        source = self._get_source_image(max_side)
        crop = Crop((0, 0, *self._observation.image_size), (source.shape[1], source.shape[0]))
        return self._composite_heads(source, np.s_[:, :], crop, use_cache=max_side is not None)

    def render_preview(self, max_side: int) -> PreviewCrop | None:
        """Render the region of the changed heads, at most about `max_side` pixels across; None if there are none."""
        boxes = [head.compositor.box for head in self._heads if head.is_changed]
        if not boxes:
            return None
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        left, top, right, bottom = box = min(lefts), min(tops), max(rights), max(bottoms)
        photo_side = max(self._observation.image_size)
        source = self._get_source_image(round(photo_side * min(1.0, max_side / max(right - left, bottom - top))))
        scale = max(source.shape[:2]) / photo_side
        left, top, right, bottom = (round(edge * scale) for edge in box)
        region = np.s_[top:bottom, left:right]
        image = self._composite_heads(source, region, Crop(box, source[region].shape[1::-1]), use_cache=True)
        return PreviewCrop(image, box, self._heads[0].is_head_only)

    def _get_source_image(self, max_side: int | None) -> Image:
        return self._primary.evaluator.get_source_image(self._primary.view_index, max_side)

    def _composite_heads(self, source: Image, region: tuple[slice, slice], crop: Crop, use_cache: bool) -> Image:
        """Render `region` of `source`, which shows `crop`. Full-size images are too large for `use_cache`."""
        output = original = source[region]
        for index, head in enumerate(self._heads):
            if not head.is_changed:
                continue
            rendered = head.warp_image(np.ascontiguousarray(head.age_image(source, use_cache)[region]), crop)
            masks = [nearer.compute_head_mask(crop) for nearer in self._heads[index + 1 :]]
            if (protected_mask := head.compositor.compute_protected_mask(crop, head.pose)) is not None:
                masks.append(protected_mask)
            if output is not original:
                masks.append(cv2.inRange(cv2.absdiff(rendered, original), (0, 0, 0), (0, 0, 0)) > 0)
            if masks:
                rendered = cv2.copyTo(output, np.logical_or.reduce(masks).view(np.uint8), rendered.copy())
            output = rendered
        return convert_to_grey(output) if self._observation.photo.is_greyscale else output
