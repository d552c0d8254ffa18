"""The report's figures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QLinearGradient, QPainter, QPen

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.editing.heat_map import HEAT_MAP_COLOURS, compute_heat_map
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.imaging.filters import resize_array
from faceage_gui.core.render.draw import composite_on_background, draw_geometry, draw_mesh
from faceage_gui.pipeline import measurement
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.project_evaluator import ProjectEvaluator
from faceage_gui.report.images import convert_to_qimage

ASPECT_RATIO = 1.2
"""Height over width, of every figure."""
_BACKGROUND_COLOUR = (238, 240, 243)
_MEASURE_COLOUR, _ORIGINAL_PROFILE_COLOUR = QColor("#0b57d0"), QColor("#d81b60")
_SUPERSAMPLING_FACTOR = 1.5
_FACE_FRAME_FACTOR, _HEAD_FRAME_FACTOR, _PHOTO_FRAME_FACTOR = 1.25, 1.36, 1.3
_CAMERA_DISTANCE_MM = 1500.0
_LIGHT_STRENGTH = 0.35


class HeadFigureRenderer:
    """Renders a head `width` pixels wide, with one camera for every figure."""

    def __init__(self, evaluator: HeadEvaluator, pose: Pose, width: int, is_face_only: bool = False) -> None:
        self._evaluator, self._size = evaluator, (width, round(width * ASPECT_RATIO))
        regions = evaluator.mesh.regions
        is_framed = regions["face"] > 0.5 if is_face_only else regions["neck"] < 0.5
        framed = evaluator.fitted_vertices[is_framed] * max(evaluator.growth_scale, 1)
        rotated = framed @ pose.rotation.T
        low, high = rotated.min(axis=0), rotated.max(axis=0)
        height = float(np.ptp(framed[:, 1])) * (_FACE_FRAME_FACTOR if is_face_only else _HEAD_FRAME_FACTOR)
        camera = Camera.from_framing(self._size, pose, height, distance_mm=_CAMERA_DISTANCE_MM)
        self._camera = replace(camera, translation=camera.translation - (low + high) / 2 * (1, 1, 0))

    def render_textured(self, is_before: bool) -> QImage:
        geometry = self._evaluator.get_fitted_geometry() if is_before else self._evaluator.get_edited_geometry()
        return self._resolve_image(draw_geometry(geometry, *self._get_supersampled_view(), _LIGHT_STRENGTH))

    def render_clay(self, is_before: bool, vertex_colours: FloatArray | None = None) -> QImage:
        vertices = self._evaluator.fitted_vertices if is_before else self._evaluator.edited_vertices
        return self._resolve_image(
            draw_mesh(vertices, self._evaluator.mesh.triangles, *self._get_supersampled_view(), vertex_colours)
        )

    def render_profile_overlay(self) -> QImage:
        image = self.render_clay(is_before=False)
        with QPainter(image) as painter:
            self._draw_polylines(
                painter, [measurement.compute_profile_line(self._evaluator, is_before=True)], _ORIGINAL_PROFILE_COLOUR
            )
        return image

    def render_heat_map(self) -> QImage:
        colours, max_mm = compute_heat_map(self._evaluator.plan_offset)
        image = self.render_clay(False, colours.astype(float))
        width, height = self._size
        with QPainter(image) as painter:
            painter.fillRect(QRectF(0, 0.89 * height, width, 0.11 * height), QColor(*_BACKGROUND_COLOUR))
            self._set_font(painter)
            paint_colour_bar(painter, QRectF(0.06 * width, 0.905 * height, 0.88 * width, 0.08 * height), max_mm)
        return image

    def render_measures(self, names: Sequence[str], is_before: bool) -> QImage:
        image = self.render_clay(is_before)
        overlay = measurement.build_measurement_overlay(self._evaluator, names, is_before)
        with QPainter(image) as painter:
            self._draw_polylines(painter, overlay.polylines, _MEASURE_COLOUR)
            self._set_font(painter)
            for position, label in zip(
                self._camera.project_points(overlay.label_positions), overlay.labels, strict=True
            ):
                box = QRectF(painter.fontMetrics().boundingRect(label)).adjusted(-5, 0, 5, 0)
                box.moveCenter(QPointF(self._size[0] - box.width() / 2 - 4, position[1]))
                painter.setPen(QPen(_MEASURE_COLOUR, 1, Qt.PenStyle.DotLine))
                painter.drawLine(QPointF(*position), QPointF(box.left(), position[1]))
                painter.fillRect(box, QColor(255, 255, 255, 215))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, label)
        return image

    def _get_supersampled_view(self) -> tuple[Camera, tuple[int, int]]:
        width, height = (round(side * _SUPERSAMPLING_FACTOR) for side in self._size)
        return self._camera.scale_intrinsics(_SUPERSAMPLING_FACTOR), (width, height)

    def _resolve_image(self, image: Image) -> QImage:
        return convert_to_qimage(resize_array(composite_on_background(image, _BACKGROUND_COLOUR), self._size[::-1]))

    def _set_font(self, painter: QPainter) -> None:
        font = QFont()
        font.setPixelSize(round(self._size[0] / 24))
        painter.setFont(font)

    def _draw_polylines(self, painter: QPainter, lines: Sequence[FloatArray], colour: QColor) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colour, self._size[0] / 240))
        for line in lines:
            painter.drawPolyline([QPointF(x, y) for x, y in self._camera.project_points(line) + 0.5])


def paint_colour_bar(painter: QPainter, box: QRectF, max_mm: float) -> None:
    """Paint the heat map's colour scale from 0 to `max_mm` in `box`, with the pen and font of `painter`."""
    gradient = QLinearGradient(box.topLeft(), box.topRight())
    gradient.setStops(
        [(i / (len(HEAT_MAP_COLOURS) - 1), QColor(*map(int, rgb))) for i, rgb in enumerate(HEAT_MAP_COLOURS)]
    )
    painter.fillRect(box.adjusted(0, 0, 0, -0.65 * box.height()), gradient)
    align = Qt.AlignmentFlag
    for alignment, text in (
        (align.AlignLeft, "0"),
        (align.AlignHCenter, f"{max_mm / 2:g}"),
        (align.AlignRight, f"{max_mm:g} mm"),
    ):
        painter.drawText(box, alignment | align.AlignBottom, text)


def render_before_and_after(evaluator: ProjectEvaluator, view_index: int, width: int) -> tuple[QImage, QImage]:
    """Render the head in photo `view_index`, before and after, about `width` pixels wide."""
    points = evaluator.head.fit.views[view_index].camera.project_points(
        evaluator.head.fit.compute_vertices(view_index)[evaluator.head.mesh.regions["neck"] < 0.5]
    )
    photo_size = np.array(evaluator.visit.observations[view_index].image_size)
    box = np.array([1, ASPECT_RATIO]) * max(
        _PHOTO_FRAME_FACTOR * np.ptp(points[:, 0]), _PHOTO_FRAME_FACTOR * np.ptp(points[:, 1]) / ASPECT_RATIO
    )
    box *= min(1.0, (photo_size / box).min())
    corner = np.clip((points.min(axis=0) + points.max(axis=0) - box) / 2, 0, photo_size - box)
    max_side = round(photo_size.max() * min(1.0, width / box[0]))
    pair = evaluator.head.get_source_image(view_index, max_side), evaluator.render_image(view_index, max_side)
    (left, top), (right, bottom) = np.rint(
        np.array([corner, corner + box]).clip(0) * max_side / photo_size.max()
    ).astype(int)
    return convert_to_qimage(pair[0][top:bottom, left:right]), convert_to_qimage(pair[1][top:bottom, left:right])
