"""The Landmarks panel."""

from collections.abc import Callable
from functools import partial
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QPushButton

from faceage_gui.document.state import Visit, Workspace
from faceage_gui.models.landmark_schemes import SCHEME_NAMES, load_landmark_scheme
from faceage_gui.ui.landmarks.averaging import TransformDialog, show_average_dialog
from faceage_gui.ui.landmarks.controller import LandmarkController
from faceage_gui.ui.landmarks.custom_scheme import CustomSchemeSection
from faceage_gui.ui.landmarks.directory_bar import DirectoryBar
from faceage_gui.ui.landmarks.directory_controller import DirectoryController
from faceage_gui.ui.landmarks.guide import LandmarkGuide
from faceage_gui.ui.landmarks.markers import format_point_label
from faceage_gui.ui.landmarks.tools import GuidedClickTool
from faceage_gui.ui.panels.base import Panel
from faceage_gui.ui.session import Session
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.widgets.controls import NoteLabel, create_button, create_row
from faceage_gui.ui.widgets.section import Section
from faceage_gui.ui.widgets.slider import Slider

EDITING_HINT = (
    "Drag a point to correct it, or drag a box about several. Scroll to zoom; drag with the right button to pan."
)
NO_FACE_MESSAGE = "No face was found. Click the points asked for on the photo, or choose a profile above."


def _create_check_box(text: str, on_toggled: Callable[[bool], object], tooltip: str = "") -> QCheckBox:
    box = QCheckBox(text)
    box.setChecked(True)
    box.setToolTip(tooltip)
    box.toggled.connect(on_toggled)
    return box


class _SchemeComboBox(QComboBox):
    """Another scheme replaces every point, so it is chosen only from the open list, never by a wheel or a key."""

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_F4, Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.showPopup()
        else:
            event.ignore()


class LandmarksPanel(Panel):
    view_name = "Landmarks"
    requires_reconstruction = False

    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session)
        self.controller = LandmarkController(session)
        self.editor = self.controller.editor
        self.directory_controller = DirectoryController(self.controller)
        self.custom_scheme_section = CustomSchemeSection(self.controller)
        self.add_widgets(
            self._create_scheme_section(),
            self._create_point_section(),
            self._create_directory_section(),
            self._create_view_section(),
            self.custom_scheme_section,
        )
        shell.add_view(self.view_name, self.editor)
        shell.add_bottom_bar(DirectoryBar(self.directory_controller))
        self._add_actions(shell)
        session.directory_dropped.connect(self.directory_controller.open_directory)
        for signal in (self.editor.selection_changed, self.editor.tool_changed, self.directory_controller.changed):
            signal.connect(self._update_controls)
        self._update_controls()

    @override
    def show_visit(self, visit: Visit) -> None:
        if not self.session.document.is_previewing:
            self._update_controls()

    @override
    def on_activated(self) -> None:
        self.editor.setFocus()

    def show_transform_dialog(self) -> None:
        if self.editor.landmarks and len(self.editor.landmarks.points) >= 3:
            TransformDialog(self.controller).open()

    def _create_scheme_section(self) -> Section:
        controller = self.controller
        self.scheme_combo = _SchemeComboBox(
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.scheme_combo.setAccessibleName("Template")
        self.scheme_combo.addItems([load_landmark_scheme(name).title for name in SCHEME_NAMES])
        self.scheme_combo.activated.connect(self._select_scheme)
        self._summary_label = NoteLabel(" ")
        return Section(
            "Template",
            self.scheme_combo,
            self._summary_label,
            create_row(
                create_button(
                    "Start over",
                    controller.reset_landmarks,
                    "mdi6.auto-fix",
                    "Find every point afresh, placed ones too",
                ),
                create_button(
                    "By clicks",
                    controller.start_guided_clicks,
                    "mdi6.cursor-default-click",
                    "Place it with a few clicks",
                ),
            ),
            create_row(
                create_button(
                    "Load…", controller.show_load_dialog, "mdi6.folder-open-outline", "Load the points from a file"
                ),
                create_button(
                    "Save",
                    self.directory_controller.save_landmarks,
                    "mdi6.content-save-outline",
                    "Save the points beside the photo",
                ),
                create_button("Export…", controller.show_export_dialog, "mdi6.export", "Save the points in any format"),
            ),
        )

    def _create_point_section(self) -> Section:
        editor = self.editor

        def create_tool_button(text: str, slot: Callable[[], object], icon: str, tooltip: str) -> QPushButton:
            button = create_button(text, slot, f"mdi6.{icon}", tooltip)
            button.clicked.connect(lambda: editor.setFocus())
            return button

        self._point_label, self._guide = NoteLabel(EDITING_HINT), LandmarkGuide()
        self._next_uncertain_button = create_tool_button(
            "Next doubtful", editor.select_next_uncertain, "help-rhombus-outline", "Worst first (N)"
        )
        self._selection_buttons = create_row(
            create_tool_button(
                "", editor.confirm_selection, "check", "Confirm: the point is right where it is (Enter)"
            ),
            create_tool_button(
                "", editor.toggle_occluded, "eye-off-outline", "Hidden: covered in the photo, so the fit ignores it (H)"
            ),
            create_tool_button("", editor.mark_missing, "close", "Missing: it has no position (Delete)"),
            create_tool_button("", editor.revert_selection, "auto-fix", "Automatic again (R)"),
        )
        tooltip = "Correcting a point improves the automatic ones. Placed points never move."
        propagation_check_box = _create_check_box(
            "Nearby points follow", lambda on: setattr(editor, "propagates_corrections", on), tooltip
        )
        navigation_row = create_row(
            create_tool_button("", lambda: editor.step_selection(-1), "chevron-left", "Previous point (Shift+Tab)"),
            self._next_uncertain_button,
            create_tool_button("", lambda: editor.step_selection(1), "chevron-right", "Next point (Tab)"),
        )
        return Section(
            "Point", navigation_row, self._selection_buttons, propagation_check_box, self._point_label, self._guide
        )

    def _create_directory_section(self) -> Section:
        directory_controller = self.directory_controller
        button_row = create_row(
            create_button(
                "Open folder…",
                directory_controller.show_open_dialog,
                "mdi6.folder-multiple-image",
                "Work through a folder of photos",
            ),
            create_button(
                "Average…", self._show_average_dialog, "mdi6.account-multiple-outline", "The average face of a folder"
            ),
        )
        return Section("Folder", button_row)

    def _create_view_section(self) -> Section:
        self.tone_sliders = [Slider(name, -100, 100, default=0) for name in ("Brightness", "Contrast")]
        for slider in self.tone_sliders:
            for signal in (slider.value_dragged, slider.value_committed):
                signal.connect(
                    lambda: self.editor.set_brightness_contrast(
                        *(tone_slider.get_value() / 100 for tone_slider in self.tone_sliders)
                    )
                )
        curves = _create_check_box("Curves", self.editor.set_curves_visible)
        return Section("View", *self.tone_sliders, curves, is_collapsed=True)

    def _add_actions(self, shell: Shell) -> None:
        add_action, directory_controller = shell.add_menu_action, self.directory_controller
        add_action(
            "File",
            "Open &folder…",
            directory_controller.show_open_dialog,
            "Ctrl+Shift+O",
            "mdi6.folder-multiple-image",
            requires_reconstruction=False,
        )
        self._photo_actions = [
            add_action(
                "File",
                "Save &landmarks beside the photo",
                lambda: directory_controller.save_landmarks(),
                "Ctrl+L",
                requires_reconstruction=False,
            ),
            add_action(
                "Export",
                "Landmarks…",
                self.controller.show_export_dialog,
                icon_name="mdi6.vector-polyline",
                requires_reconstruction=False,
            ),
        ]
        add_action = partial(add_action, workspaces=(Workspace.DELINEATE,))
        self._directory_actions = [
            add_action(
                "View",
                "Next photo in the folder",
                lambda: directory_controller.step_photo(1),
                "PgDown",
                requires_reconstruction=False,
            ),
            add_action(
                "View",
                "Previous photo in the folder",
                lambda: directory_controller.step_photo(-1),
                "PgUp",
                requires_reconstruction=False,
            ),
            add_action(
                "Tools",
                "Accept the points and go on",
                directory_controller.accept_landmarks,
                "Ctrl+Return",
                requires_reconstruction=False,
            ),
            add_action(
                "Tools", "Delineate the folder", directory_controller.delineate_all, requires_reconstruction=False
            ),
            add_action("File", "Close the folder", directory_controller.close_directory, requires_reconstruction=False),
        ]
        add_action("Tools", "Average a folder…", self._show_average_dialog, requires_reconstruction=False)
        self._photo_actions.append(
            add_action(
                "Tools", "Transform between averages…", self.show_transform_dialog, requires_reconstruction=False
            )
        )
        self.session.visit_changed.connect(self._enable_actions)

    def _enable_actions(self) -> None:
        for action in self._photo_actions:
            action.setEnabled(self.editor.landmarks is not None)
        for action in self._directory_actions:
            action.setEnabled(self.directory_controller.path is not None)

    def _show_average_dialog(self) -> None:
        if self.directory_controller.save_if_changed():
            show_average_dialog(self.controller, self.directory_controller.path)

    def _select_scheme(self, index: int) -> None:
        scheme, landmarks = (
            load_landmark_scheme(SCHEME_NAMES[index]) if index < len(SCHEME_NAMES) else self.controller.custom_scheme,
            self.editor.landmarks,
        )
        if scheme and (landmarks is None or landmarks.scheme.name != scheme.name or self.editor.tool):
            self.controller.apply_scheme(scheme)

    def _update_controls(self) -> None:
        editor, custom_scheme = self.editor, self.controller.custom_scheme
        landmarks, index = editor.landmarks, editor.current_index
        displayed_scheme = landmarks.scheme if landmarks else None
        scheme = editor.tool.scheme if isinstance(editor.tool, GuidedClickTool) else displayed_scheme
        self.scheme_combo.removeItem(len(SCHEME_NAMES))
        if custom_scheme is not None:
            self.scheme_combo.addItem(custom_scheme.title)
        if scheme is not None:
            self.scheme_combo.setCurrentIndex(
                SCHEME_NAMES.index(scheme.name) if scheme.name in SCHEME_NAMES else len(SCHEME_NAMES)
            )
        if landmarks is None:
            self._summary_label.setText(
                NO_FACE_MESSAGE if self.controller.observation and not self.controller.observation.detection else ""
            )
        else:
            counts = {"points": len(landmarks.points), "placed": landmarks.is_manual.sum()}
            counts |= {"doubtful": len(landmarks.uncertain_indices), "hidden": landmarks.is_occluded.sum()}
            counts |= {"missing": landmarks.is_missing.sum()}
            self._summary_label.setText(", ".join(f"{count} {label}" for label, count in counts.items() if count))
        group_text = f"{len(editor.selection)} points: drag to move, a corner to scale, the knob to rotate."
        point_text = EDITING_HINT if landmarks is None or index is None else format_point_label(landmarks, index)
        self._point_label.setText(group_text if len(editor.selection) > 1 else point_text)
        self._guide.show_point(displayed_scheme, index if len(editor.selection) == 1 else None)
        self._next_uncertain_button.setEnabled(bool(landmarks and len(landmarks.uncertain_indices)))
        self._selection_buttons.setEnabled(bool(editor.selection))
        self._enable_actions()
