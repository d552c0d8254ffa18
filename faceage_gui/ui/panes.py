"""The two central panes: views of the photo, and the 3D head."""

from collections.abc import Collection

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from faceage_gui.document.state import Visit
from faceage_gui.ui.theme import apply_style
from faceage_gui.ui.viewport_model import RenderStyle, ViewportModel
from faceage_gui.ui.widgets.controls import ChoiceControl

VIEW_ORDER = ("Result", "Methods", "Landmarks", "Masks", "Fit")


class _Pane(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.header = QWidget()
        self.header.setFixedHeight(38)
        self._row_layout = QHBoxLayout(self.header)
        self._row_layout.setContentsMargins(4, 0, 6, 0)
        self._column_layout = QVBoxLayout(self)
        self._column_layout.setContentsMargins(0, 0, 0, 0)
        self._column_layout.setSpacing(0)
        self._column_layout.addWidget(self.header)
        self.setMinimumWidth(200)


class PhotoPane(_Pane):
    view_changed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.views: dict[str, QWidget] = {}
        self.tabs = apply_style(QTabBar(drawBase=False, expanding=False), "views")
        self.tabs.setStyleSheet("QTabBar#views::tab { padding: 8px 9px; }")  # five tabs share half the centre
        self.photo_combo = QComboBox(minimumContentsLength=10)
        self.photo_combo.setToolTip("The photo on show")
        self.photo_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._stack = QStackedWidget()
        self._available_view_names: Collection[str] = ()
        self._row_layout.addWidget(self.tabs, 1)
        self._row_layout.addWidget(self.photo_combo)
        self._column_layout.addWidget(self._stack, 1)
        self.tabs.currentChanged.connect(self._on_tab_changed)

    @property
    def current_view_name(self) -> str:
        return self.tabs.tabText(self.tabs.currentIndex())

    def add_view(self, name: str, view: QWidget) -> None:
        self.views[name] = view
        self._stack.addWidget(view)
        self.tabs.insertTab(self._get_sorted_view_names().index(name), name)
        self.set_available_views(self._available_view_names)

    def set_available_views(self, names: Collection[str]) -> None:
        """Show only the tabs of the views in `names`."""
        self._available_view_names = names
        for index in range(self.tabs.count()):
            self.tabs.setTabVisible(index, self.tabs.tabText(index) in names)
        self.tabs.setIconSize(self.tabs.iconSize())  # forces a layout: Qt skips it if the last tab was unchanged

    def show_view(self, name: str) -> None:
        if name in self.views and name in self._available_view_names:
            self.tabs.setCurrentIndex(self._get_sorted_view_names().index(name))

    def _get_sorted_view_names(self) -> list[str]:
        return sorted(self.views, key=lambda name: (*VIEW_ORDER, name).index(name))

    def _on_tab_changed(self) -> None:
        self._stack.setCurrentWidget(self.views[self.current_view_name])
        self.view_changed.emit(self.current_view_name)

    def show_visit(self, visit: Visit) -> None:
        names = [observation.photo.name for observation in visit.observations]
        if names != [self.photo_combo.itemText(index) for index in range(self.photo_combo.count())]:
            self.photo_combo.clear()
            self.photo_combo.addItems(names)
        self.photo_combo.setCurrentIndex(visit.selected_index)
        self.photo_combo.setVisible(len(names) > 1)


class HeadPane(_Pane):
    """Holds the viewport, or a placeholder with the reason why it is unavailable."""

    def __init__(self) -> None:
        super().__init__()
        self.viewport: QWidget | None = None
        self.style_choice = ChoiceControl({style: style.value for style in RenderStyle}, is_segmented=True)
        self.style_choice.setToolTip("How the 3D head is drawn")
        self.placeholder_label = apply_style(QLabel("Starting the 3D view…", wordWrap=True), "stage")
        self.placeholder_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._legend: QWidget | None = None
        self._row_layout.addStretch()
        self._row_layout.addWidget(self.style_choice)
        self._row_layout.addStretch()
        self._column_layout.addWidget(self.placeholder_label, 1)

    def set_viewport(self, viewport: QWidget) -> None:
        self.viewport = viewport
        self.placeholder_label.hide()
        self._column_layout.insertWidget(1, viewport, 1)

    def show_unavailable(self, reason: str) -> None:
        self.placeholder_label.setText(reason)
        self.style_choice.setEnabled(False)

    def show_viewport_model(self, viewport_model: ViewportModel) -> None:
        self.style_choice.set_value(viewport_model.style)
        if viewport_model.legend is not self._legend:
            if self._legend:
                self._column_layout.removeWidget(self._legend)
                self._legend.hide()
            self._legend = viewport_model.legend
            if self._legend:
                self._column_layout.addWidget(self._legend)
                self._legend.show()
