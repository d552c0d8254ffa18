"""Editor modes in which a click places a point."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.landmarks.scheme import LandmarkScheme
from faceage_gui.ui.landmarks.guide import paint_guide
from faceage_gui.ui.landmarks.markers import MANUAL_COLOUR, OUTLINE_COLOUR
from faceage_gui.ui.views.image_view import ImageView

_GUIDE_SIDE_PX = 130


class ClickTool:
    """Passes each click, in image pixels, to `on_click`."""

    shows_landmarks = True

    def __init__(self, prompt: str, on_click: Callable[[FloatArray], None]) -> None:
        self.prompt, self._on_click = prompt, on_click

    def add_click(self, point: FloatArray) -> None:
        self._on_click(point)

    def undo_click(self) -> None:
        """Remove the last click."""

    def paint_overlay(self, painter: QPainter, view: ImageView) -> None:
        """Paint the clicks so far."""


class GuidedClickTool(ClickTool):
    """Prompts for each of the scheme's `guided_indices`, then passes all clicks (M, 2) to `on_complete`."""

    shows_landmarks = False

    def __init__(self, scheme: LandmarkScheme, on_complete: Callable[[FloatArray], None]) -> None:
        super().__init__("", on_complete)
        self.scheme = scheme
        self._points: list[FloatArray] = []
        self._update_prompt()

    def add_click(self, point: FloatArray) -> None:
        if any(np.linalg.norm(point - earlier) < 1 for earlier in self._points):
            return  # the second half of a double click
        self._points.append(point)
        if len(self._points) == len(self.scheme.guided_indices):
            super().add_click(np.array(self._points))
            self._points = []
        self._update_prompt()

    def undo_click(self) -> None:
        del self._points[-1:]
        self._update_prompt()

    def paint_overlay(self, painter: QPainter, view: ImageView) -> None:
        painter.setPen(QPen(OUTLINE_COLOUR, 1))
        painter.setBrush(QColor(MANUAL_COLOUR))
        for point in self._points:
            painter.drawEllipse(QPointF(*view.map_to_widget(point)), 4, 4)
        box = QRectF(
            view.width() - _GUIDE_SIDE_PX - 10, view.height() - _GUIDE_SIDE_PX - 60, _GUIDE_SIDE_PX, _GUIDE_SIDE_PX
        )
        paint_guide(painter, box, self.scheme, self.scheme.guided_indices[len(self._points)])

    def _update_prompt(self) -> None:
        click_count, guided_indices = len(self._points), self.scheme.guided_indices
        name = self.scheme.describe_point(guided_indices[click_count])
        side = ", as you see it" if name.startswith(("Left", "Right")) else ""
        self.prompt = f"Click {click_count + 1} of {len(guided_indices)}: {name}{side}"
