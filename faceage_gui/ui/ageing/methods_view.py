"""The four methods side by side."""

from math import ceil
from typing import override

import numpy as np
from PySide6.QtGui import QShowEvent

from faceage_gui.core.arrays import Image
from faceage_gui.ui.session import Session
from faceage_gui.ui.views.image_view import ImageView

_IMAGE_SIDE_PX = 480
_GAP_PX, _BACKGROUND_RGB = 6, (32, 34, 38)


class MethodsView(ImageView):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._worker = session.create_coalescing_worker(self._show_images)
        self.setAccessibleName("The ageing methods side by side")
        session.evaluator_changed.connect(self._request_images)
        session.document_opened.connect(lambda: self.set_image(None))

    @override
    def showEvent(self, event: QShowEvent) -> None:
        self._request_images()

    def _request_images(self) -> None:
        from faceage_gui.workflows.age_series import render_method_comparison

        if self.isVisible() and (evaluator := self._session.project_evaluator):
            self._worker.submit_job(lambda: render_method_comparison(evaluator, _IMAGE_SIDE_PX))

    def _show_images(self, images: list[Image]) -> None:
        """Tile `images` in the grid that displays them largest."""
        height, width = np.add(images[0].shape[:2], _GAP_PX)

        def compute_zoom(column_count: int) -> float:
            return float(
                min(self.width() / (column_count * width), self.height() / (ceil(len(images) / column_count) * height))
            )

        column_count = max(range(1, len(images) + 1), key=compute_zoom)
        montage = np.full(
            (ceil(len(images) / column_count) * height, column_count * width, 3), _BACKGROUND_RGB, np.uint8
        )
        for index, image in enumerate(images):
            top, left = index // column_count * height + _GAP_PX // 2, index % column_count * width + _GAP_PX // 2
            montage[top : top + len(image), left : left + image.shape[1]] = image
        self.set_image(montage, keep_view=True)
