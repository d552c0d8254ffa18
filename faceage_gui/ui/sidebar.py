"""The sidebar: a column of buttons, and the selected panel."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QStackedWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from faceage_gui.ui import theme
from faceage_gui.ui.widgets.input_guard import install_input_guard

PANEL_WIDTH_PX = 324


@dataclass(frozen=True)
class PanelSpec:
    """What a panel's button needs. The panel's module is imported only after the window is shown."""

    name: str
    icon_name: str
    tooltip: str


class SidebarPage(QWidget):
    """The interface of a panel that the sidebar uses."""

    view_name = "Result"
    """The view that is shown when this page is selected."""

    def set_active(self, is_active: bool) -> None:
        """Handle the selection or deselection of this page."""


PANEL_SPECS = (
    PanelSpec("Photo", "mdi6.image-outline", "Choose the face, and add side photos"),
    PanelSpec("Landmarks", "mdi6.vector-polyline-edit", "Check and correct the points"),
    PanelSpec("Masks", "mdi6.layers-edit", "Check and correct what is hair, skin or background"),
    PanelSpec("Fit", "mdi6.head-check-outline", "See how well the head fits the photo"),
    PanelSpec("Age", "mdi6.timer-sand", "Make the face older or younger"),
    PanelSpec("Pose", "mdi6.rotate-3d-variant", "Turn the head"),
    PanelSpec("Edit", "mdi6.brush-variant", "Reshape the face"),
    PanelSpec("Measure", "mdi6.ruler", "Distances and angles, before and after"),
)


class Sidebar(QFrame):
    panel_about_to_change = Signal()
    panel_changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("side")
        self.panels: dict[str, SidebarPage] = {}
        self.buttons: dict[str, QToolButton] = {}
        self.current_panel_name = ""
        self._pages: dict[str, QScrollArea] = {}
        self._heading = theme.apply_style(QLabel(), "heading")
        self._heading.setMinimumHeight(38)
        self._stack = QStackedWidget()
        self._stack.setFixedWidth(PANEL_WIDTH_PX)
        column_layout = QVBoxLayout()
        column_layout.addWidget(self._heading)
        column_layout.addWidget(self._stack, 1)
        row_layout = QHBoxLayout(self)
        row_layout.setContentsMargins(1, 0, 0, 0)
        row_layout.setSpacing(0)
        row_layout.addLayout(column_layout)
        row_layout.addWidget(self._create_button_rail())

    def _create_button_rail(self) -> QFrame:
        rail = theme.apply_style(QFrame(), "rail")
        column_layout = self._rail_layout = QVBoxLayout(rail)
        column_layout.setContentsMargins(4, 4, 3, 4)
        column_layout.setSpacing(2)
        for spec in PANEL_SPECS:
            button = theme.apply_style(QToolButton(), "step")
            button.setText(spec.name)
            button.setCheckable(True)
            button.setAutoExclusive(True)
            button.setMinimumWidth(68)
            button.setIcon(theme.get_icon(spec.icon_name, checked_colour=theme.DARK_COLOURS.accent))
            button.setIconSize(QSize(24, 24))
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            button.clicked.connect(lambda _=False, name=spec.name: self.show_panel(name))
            column_layout.addWidget(button)
            self.buttons[spec.name] = button
        column_layout.addStretch()
        return rail

    def set_available_panels(self, names: Sequence[str]) -> None:
        """Show only the buttons of the panels in `names`, in that order."""
        for spec in PANEL_SPECS:
            self.buttons[spec.name].setVisible(spec.name in names)
        tooltips = {spec.name: spec.tooltip for spec in PANEL_SPECS}
        for index, name in enumerate(names):
            button, shortcut = self.buttons[name], f"Alt+{index + 1}"
            self._rail_layout.removeWidget(button)
            self._rail_layout.insertWidget(index, button)
            button.setShortcut(shortcut)
            button.setToolTip(f"{tooltips[name]} ({shortcut})")

    def add_panel(self, name: str, panel: SidebarPage) -> None:
        page = QScrollArea(widgetResizable=True)
        page.setFrameShape(QFrame.Shape.NoFrame)
        page.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        page.setWidget(panel)
        install_input_guard(panel)
        self._stack.addWidget(page)
        page.ensurePolished()  # now, and not for all panels at once when the first photo opens
        self.panels[name], self._pages[name] = panel, page

    def show_panel(self, name: str) -> None:
        if name not in self.panels:
            return
        self.panel_about_to_change.emit()
        if self.current_panel_name not in ("", name):
            self.panels[self.current_panel_name].set_active(False)
        self.current_panel_name = name
        self.buttons[name].setChecked(True)
        self._heading.setText(name)
        self._stack.setCurrentWidget(self._pages[name])
        self.panel_changed.emit(self.panels[name])
        self.panels[name].set_active(True)
