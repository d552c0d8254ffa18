"""A collapsible group of controls with a title."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QToolButton, QVBoxLayout, QWidget

from faceage_gui.ui.theme import apply_style, get_icon


class Section(QWidget):
    def __init__(self, title: str, *widgets: QWidget, is_collapsed: bool = False) -> None:
        super().__init__()
        self.header = apply_style(QToolButton(), "section")
        self.header.setText(title)
        self.header.setCheckable(True)
        self.header.setChecked(not is_collapsed)
        self.header.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.header.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.body = QWidget()
        self._form = QFormLayout(self.body)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setVerticalSpacing(8)
        self._form.setHorizontalSpacing(14)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        column_layout = QVBoxLayout(self)
        column_layout.setContentsMargins(0, 0, 0, 0)
        column_layout.setSpacing(4)
        column_layout.addWidget(self.header)
        column_layout.addWidget(self.body)
        for widget in widgets:
            self.add_widget(widget)
        self.header.toggled.connect(self._set_expanded)
        self._set_expanded(not is_collapsed)

    def add_widget(self, widget: QWidget, label: str | None = None) -> None:
        if label is None:
            self._form.addRow(widget)
        else:
            self._form.addRow(label, widget)

    def _set_expanded(self, is_expanded: bool) -> None:
        self.header.setIcon(get_icon("mdi6.chevron-down" if is_expanded else "mdi6.chevron-right"))
        self.body.setVisible(is_expanded)
