"""The subject's age trajectory among the training trajectories, on the first two PLS latent vectors."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, override

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from faceage_gui.ui import theme

if TYPE_CHECKING:
    from faceage_gui.core.ageing.model import AgeingModel
    from faceage_gui.core.ageing.shape.trajectory import AgeTrajectory
    from faceage_gui.core.arrays import FloatArray

_LABELLED_AGES = (1, 10, 20, 42, 90)


@dataclass(frozen=True, eq=False)
class _PlotData:
    """PLS scores: `training_segments` (N, 2, 2), and `subject_scores` (90, 2) for each year of age."""

    training_segments: FloatArray
    subject_scores: FloatArray
    is_longitudinal: list[bool]


class TrajectoryPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(170)
        self.setAccessibleName("Ageing paths in PLS space")
        self.setToolTip(
            "Grey: the training people's paths. Blue: this person's, dashed where it follows the prototypes.\n"
            "The ring is the present age and the dot the target."
        )
        self.plot_data: _PlotData | None = None
        self._ages = (1.0, 1.0)

    def set_trajectory(self, model: AgeingModel, trajectory: AgeTrajectory) -> None:
        from faceage_gui.core.ageing.shape.trajectory import STRATUM_MID_AGES, find_segment_index

        def project_to_plane(parameters: FloatArray) -> FloatArray:
            return model.pls.compute_scores(parameters)[..., :2]

        training_segments = [
            segment.intercepts[:, None] + STRATUM_MID_AGES[index : index + 2, None] * segment.slopes[:, None]
            for index, segment in enumerate(model.segments)
        ]
        years = range(1, 91)
        is_longitudinal = [model.segments[find_segment_index(year + 0.5)].is_longitudinal for year in years]
        self.plot_data = _PlotData(
            project_to_plane(np.vstack(training_segments)),
            project_to_plane(np.array([trajectory.interpolate_parameters(year) for year in years])),
            is_longitudinal,
        )
        self.update()

    def set_ages(self, present_age: float, target_age: float) -> None:
        self._ages = present_age, target_age
        self.update()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        colours, align = theme.get_colours(), Qt.AlignmentFlag
        area = QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.line))
            painter.setBrush(QColor(colours.field))
            painter.drawRoundedRect(area, 5, 5)
            painter.setPen(QColor(colours.muted))
            painter.drawText(area.adjusted(6, 3, -6, -3), align.AlignLeft | align.AlignTop, "latent 2")
            painter.drawText(area.adjusted(6, 3, -6, -3), align.AlignRight | align.AlignBottom, "latent 1")
            if self.plot_data:
                self._paint_trajectories(painter, self.plot_data, area.adjusted(18, 22, -18, -20))

    def _paint_trajectories(self, painter: QPainter, plot_data: _PlotData, area: QRectF) -> None:
        colours = theme.get_colours()
        all_scores = np.vstack([plot_data.training_segments.reshape(-1, 2), plot_data.subject_scores])
        min_scores, span = all_scores.min(axis=0), np.maximum(np.ptp(all_scores, axis=0), 1e-6)

        def map_scores_to_widget(scores: FloatArray) -> QPointF:
            x, y = (scores - min_scores) / span
            return QPointF(area.left() + x * area.width(), area.bottom() - y * area.height())

        def map_age_to_widget(age: float) -> QPointF:
            return map_scores_to_widget(
                np.array(
                    [np.interp(age - 1, range(len(component)), component) for component in plot_data.subject_scores.T]
                )
            )

        training_colour = QColor(colours.muted)
        training_colour.setAlpha(110)
        painter.setPen(QPen(training_colour, 1))
        for start, end in plot_data.training_segments:
            painter.drawLine(map_scores_to_widget(start), map_scores_to_widget(end))
        boundary_indices = [
            0,
            *(np.flatnonzero(np.diff(plot_data.is_longitudinal)) + 1),
            len(plot_data.subject_scores) - 1,
        ]
        for first, last in pairwise(boundary_indices):
            style = Qt.PenStyle.SolidLine if plot_data.is_longitudinal[first] else Qt.PenStyle.DashLine
            painter.setPen(QPen(QColor(colours.accent), 2, style))
            painter.drawPolyline(
                [map_scores_to_widget(scores) for scores in plot_data.subject_scores[first : last + 1]]
            )
        painter.setPen(QColor(colours.text))
        for age in _LABELLED_AGES:
            painter.drawText(map_age_to_widget(age) + QPointF(-6, -8), str(age))
        painter.drawEllipse(map_age_to_widget(self._ages[0]), 5, 5)
        painter.setBrush(QColor(colours.accent))
        painter.drawEllipse(map_age_to_widget(self._ages[1]), 4, 4)
