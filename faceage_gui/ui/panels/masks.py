"""The Masks panel: the brush's class and size, the overlay's opacity, and the removal of corrections."""

from dataclasses import replace
from functools import partial
from typing import override

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QIcon, QKeySequence, QPainter, QPixmap, QShortcut
from PySide6.QtWidgets import QButtonGroup, QGridLayout, QHBoxLayout, QLabel, QPushButton, QWidget

from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.strokes import MAX_STROKE_COUNT, MaskStroke
from faceage_gui.document.state import Visit
from faceage_gui.ui import theme
from faceage_gui.ui.masks.editor import DEFAULT_BRUSH_DIAMETER_PX, MaskEditor
from faceage_gui.ui.masks.mask_view import DEFAULT_OPACITY
from faceage_gui.ui.masks.overlay import CLASS_STYLES, ClassStyle, paint_swatch
from faceage_gui.ui.panels.base import Panel
from faceage_gui.ui.session import Session
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.widgets.controls import NoteLabel, create_button
from faceage_gui.ui.widgets.section import Section
from faceage_gui.ui.widgets.slider import Slider

MIN_BRUSH_DIAMETER_PX, MAX_BRUSH_DIAMETER_PX = 4, 200
_BRUSH_SIZE_STEP = 1.25
_PAN_KEY = "V"
_ICON_SIDE_PX = 32


def _create_swatch_icon(style: ClassStyle) -> QIcon:
    pixmap = QPixmap(_ICON_SIDE_PX, _ICON_SIDE_PX)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setWindow(0, 0, 16, 16)
        paint_swatch(painter, QRectF(1.5, 1.5, 13, 13), style)
    return QIcon(pixmap)


class MasksPanel(Panel):
    view_name = "Masks"

    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session)
        self._shell = shell
        self.editor = editor = MaskEditor()
        shell.add_view(self.view_name, editor, is_wide=True)
        session.visit_changed.connect(editor.show_visit)
        session.document_opened.connect(self._deselect_class)
        editor.stroke_finished.connect(self._commit_stroke)
        editor.escape_pressed.connect(self._deselect_class)

        self.class_buttons: dict[FaceClass | None, QPushButton] = {}
        self._button_group = QButtonGroup(self)
        button_grid = QWidget(styleSheet="QPushButton { text-align: left; }")
        self._grid_layout = QGridLayout(button_grid)
        self._grid_layout.setContentsMargins(0, 0, 0, 0)
        self._grid_layout.setSpacing(4)
        pan_icon = theme.get_icon("mdi6.hand-back-right-outline", checked_colour="white")
        self._add_class_button(None, "Pan", pan_icon, _PAN_KEY, "Drag the photo without painting")
        for face_class, style in CLASS_STYLES.items():
            self._add_class_button(face_class, style.label, _create_swatch_icon(style), style.key, style.tooltip)

        self.size_slider = Slider(
            "Size",
            MIN_BRUSH_DIAMETER_PX,
            MAX_BRUSH_DIAMETER_PX,
            unit="px",
            default=DEFAULT_BRUSH_DIAMETER_PX,
            tooltip="The brush's width on the screen ([ and ]). Zoom in for finer work",
        )
        self.opacity_slider = Slider(
            "Opacity", 0, 100, unit="%", default=100 * DEFAULT_OPACITY, tooltip="Fade the masks to see the photo"
        )
        for signal in (self.size_slider.value_dragged, self.size_slider.value_committed):
            signal.connect(editor.set_brush_diameter)
        for signal in (self.opacity_slider.value_dragged, self.opacity_slider.value_committed):
            signal.connect(lambda value: editor.set_opacity(value / 100))
        for key, factor in (("[", 1 / _BRUSH_SIZE_STEP), ("]", _BRUSH_SIZE_STEP)):
            QShortcut(QKeySequence(key), editor, partial(self._scale_brush, factor))

        self._hint_note, self.count_note = NoteLabel(), NoteLabel()
        self.clear_button = create_button(
            "Clear corrections", self._clear_strokes, "mdi6.eraser", "Return to the automatic masks of this photo"
        )
        self.add_widgets(
            Section("Brush", button_grid, self.size_slider, self._hint_note),
            Section("Show", self.opacity_slider),
            Section("Corrections", self.count_note, self.clear_button),
        )
        self._deselect_class()

    @override
    def show_visit(self, visit: Visit) -> None:
        stroke_count = len(visit.selected_observation.mask_strokes) if visit.observations else 0
        self.clear_button.setEnabled(stroke_count > 0)
        self.count_note.setText(
            f"{stroke_count} stroke{'s' * (stroke_count > 1)} on this photo."
            if stroke_count
            else "None. The masks of this photo are automatic."
        )

    @override
    def on_deactivated(self) -> None:
        self._deselect_class()

    def _add_class_button(self, face_class: FaceClass | None, label: str, icon: QIcon, key: str, tooltip: str) -> None:
        select_class = partial(self._select_class, face_class)
        button = create_button(f" {label}", select_class, tooltip=f"{tooltip} ({key})")
        button.setIcon(icon)
        button.setCheckable(True)
        key_label = theme.apply_style(QLabel(key), "note")
        button.toggled.connect(lambda is_checked: key_label.setStyleSheet("color: white;" if is_checked else ""))
        row_layout = QHBoxLayout(button)
        row_layout.setContentsMargins(0, 0, 9, 0)
        row_layout.addWidget(key_label, 0, Qt.AlignmentFlag.AlignRight)
        self._grid_layout.addWidget(button, *divmod(len(self.class_buttons), 2))
        self._button_group.addButton(button)
        self.class_buttons[face_class] = button
        QShortcut(QKeySequence(key), self.editor, select_class)  # active only while the editor is visible

    def _select_class(self, face_class: FaceClass | None) -> None:
        self._shell.show_panel(self.view_name)
        self._set_class(face_class)
        self.editor.setFocus()  # for Space, Esc and the zoom keys

    def _deselect_class(self) -> None:
        self._set_class(None)

    def _set_class(self, face_class: FaceClass | None) -> None:
        self.class_buttons[face_class].setChecked(True)
        self.editor.set_brush_class(face_class)
        self._hint_note.setText(
            "Where a colour is wrong, choose what is really there and paint over it."
            if face_class is None
            else "Drag to paint; [ and ] change the size. Scroll to zoom, and drag with the right button to pan."
        )

    def _scale_brush(self, factor: float) -> None:
        self.size_slider.spin_box.setValue(round(self.size_slider.get_value() * factor))

    def _commit_stroke(self, stroke: MaskStroke) -> None:
        visit = self.session.visit
        if len(visit.selected_observation.mask_strokes) >= MAX_STROKE_COUNT:
            self.session.report_error(
                f"A face takes at most {MAX_STROKE_COUNT:,} strokes in one photo. Undo some, or clear the corrections."
            )
            return
        label = f"Paint {CLASS_STYLES[stroke.face_class].label.lower()}"
        self.session.commit_visit(label, visit.add_mask_stroke(stroke))

    def _clear_strokes(self) -> None:
        visit = self.session.visit
        observation = replace(visit.selected_observation, mask_strokes=())
        self.session.commit_visit("Clear mask corrections", visit.replace_observation(observation))
