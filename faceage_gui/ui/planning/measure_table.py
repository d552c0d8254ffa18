"""The table of measures, before and after."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from faceage_gui.core.editing.catalogue import CONTROLS_GROUP

if TYPE_CHECKING:
    from faceage_gui.core.editing.measures import Reading


class MeasureTable(QTreeWidget):
    """Checked measures are drawn on the face. The table is as tall as its rows, and scrolls with the panel."""

    checked_measures_changed = Signal()

    def __init__(self, checked_measures: set[str]) -> None:
        super().__init__()
        self.setIndentation(0)
        self.setUniformRowHeights(True)
        self.setAccessibleName("Measures")
        self.setHeaderLabels(["", "Before", "After"])
        self.setStyleSheet(
            "QTreeWidget { font-size: 11px; } QTreeWidget::item { padding: 2px 0; }"
            "QTreeWidget::indicator:unchecked { border: 1px solid #8a93a1; width: 10px; height: 10px; margin: 1px; }"
        )
        self.setExpandsOnDoubleClick(False)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column in (1, 2):
            self.setColumnWidth(column, 72)
            self.headerItem().setTextAlignment(column, Qt.AlignmentFlag.AlignRight)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.items_by_name: dict[str, QTreeWidgetItem] = {}
        self.checked_measures = checked_measures
        self._collapsed_groups = {CONTROLS_GROUP}
        self._groups: dict[str, QTreeWidgetItem] = {}
        self.itemChanged.connect(self._update_checked_measures)
        self.itemClicked.connect(self._toggle_group)

    def get_selected_name(self) -> str | None:
        return next((name for name, item in self.items_by_name.items() if item is self.currentItem()), None)

    def show_readings(self, readings: Sequence[Reading]) -> None:
        with QSignalBlocker(self):
            if list(self.items_by_name) != [reading.name for reading in readings]:
                self._rebuild_items(readings)
            for reading in readings:
                item = self.items_by_name[reading.name]
                texts = (
                    reading.title + reading.footnote_marker,
                    *map(reading.format_value, (reading.before, reading.after)),
                )
                tooltip = [reading.title, f"Change: {reading.change_text or 'none'}"]
                tooltip += [f"Teaching reference: {reading.reference}"] if reading.reference else []
                for column, text in enumerate(texts):
                    item.setText(column, text)
                    item.setToolTip(column, "\n".join(tooltip))
                item.setForeground(2, self.palette().link() if reading.change_text else self.palette().text())
                item.setCheckState(
                    0, Qt.CheckState.Checked if reading.name in self.checked_measures else Qt.CheckState.Unchecked
                )

    def _rebuild_items(self, readings: Sequence[Reading]) -> None:
        self.clear()
        self.items_by_name = {}
        groups = self._groups = {}
        for reading in readings:
            if reading.group not in groups:
                group = groups[reading.group] = QTreeWidgetItem(self)
                group.setData(0, Qt.ItemDataRole.UserRole, reading.group)
                group.setFirstColumnSpanned(True)
                group.setFlags(Qt.ItemFlag.ItemIsEnabled)
                group.setBackground(0, self.palette().button())
            item = self.items_by_name[reading.name] = QTreeWidgetItem(groups[reading.group])
            for column in (1, 2):
                item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._update_layout()

    def _update_layout(self) -> None:
        row_count = 0
        for name, group in self._groups.items():
            group.setExpanded(name not in self._collapsed_groups)
            group.setText(0, f"{'▸' if name in self._collapsed_groups else '▾'} {name}")
            row_count += 1 + group.childCount() * (name not in self._collapsed_groups)
        self.doItemsLayout()
        row_height = self.visualItemRect(group).height()
        self.setFixedHeight(self.header().sizeHint().height() + row_count * row_height + 2 * self.frameWidth())

    def _toggle_group(self, item: QTreeWidgetItem) -> None:
        if item.childCount():
            self._collapsed_groups ^= {item.data(0, Qt.ItemDataRole.UserRole)}
            self._update_layout()

    def _update_checked_measures(self) -> None:
        self.checked_measures.clear()
        self.checked_measures |= {
            name for name, item in self.items_by_name.items() if item.checkState(0) == Qt.CheckState.Checked
        }
        self.checked_measures_changed.emit()
