"""The base class of the sidebar's panels."""

from collections.abc import Callable
from typing import TYPE_CHECKING, override

from PySide6.QtWidgets import QVBoxLayout, QWidget

from faceage_gui.document.state import Visit
from faceage_gui.ui.session import Session
from faceage_gui.ui.sidebar import SidebarPage
from faceage_gui.ui.widgets.slider import Slider

if TYPE_CHECKING:
    from faceage_gui.pipeline.evaluator import HeadEvaluator


class Panel(SidebarPage):
    """A column of sections. It receives visits and evaluators on activation and while it is active."""

    requires_reconstruction = True

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.is_active = False
        self._column_layout = QVBoxLayout(self)
        self._column_layout.setContentsMargins(14, 6, 14, 14)
        self._column_layout.setSpacing(10)
        self._column_layout.addStretch(1)
        session.visit_changed.connect(self._on_visit_changed)
        session.evaluator_changed.connect(self._on_evaluator_changed)

    def add_widgets(self, *widgets: QWidget) -> None:
        for widget in widgets:
            self._column_layout.insertWidget(self._column_layout.count() - 1, widget)

    def bind_slider(self, slider: Slider, label: str, apply_value: Callable[[Visit, float], Visit]) -> None:
        """Preview `apply_value` while `slider` is dragged, and record the undo step `label` on release."""
        slider.value_dragged.connect(lambda value: self.session.preview_visit(apply_value(self.session.visit, value)))
        slider.value_committed.connect(
            lambda value: self.session.commit_visit(label, apply_value(self.session.visit, value))
        )

    @override
    def set_active(self, is_active: bool) -> None:
        if is_active == self.is_active:
            return
        self.is_active = is_active
        if not is_active:
            self.on_deactivated()
            return
        self.on_activated()
        self._on_visit_changed(self.session.visit)
        if self.session.evaluator:
            self._on_evaluator_changed(self.session.evaluator)

    def _on_visit_changed(self, visit: Visit) -> None:
        self.setEnabled(visit.reconstruction is not None or not self.requires_reconstruction)
        if self.is_active:
            self.show_visit(visit)

    def _on_evaluator_changed(self, evaluator: HeadEvaluator) -> None:
        if self.is_active:
            self.show_evaluation(evaluator)

    def show_visit(self, visit: Visit) -> None:
        """Set the controls from `visit`, which may have no observations."""

    def show_evaluation(self, evaluator: HeadEvaluator) -> None:
        """Display the results of `evaluator`."""

    def on_activated(self) -> None:
        """Handle the selection of this panel."""

    def on_deactivated(self) -> None:
        """Handle the selection of another panel."""
