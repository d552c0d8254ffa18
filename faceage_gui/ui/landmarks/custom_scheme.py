"""The controls that load, author and save a custom landmark scheme."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QLineEdit

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.landmarks import authoring
from faceage_gui.core.landmarks.scheme import Landmarks
from faceage_gui.models.landmark_schemes import SCHEME_SUFFIX, TEMPLATE
from faceage_gui.pipeline.delineation import anchor_scheme
from faceage_gui.pipeline.sidecars import read_scheme_file
from faceage_gui.ui import dialogs
from faceage_gui.ui.landmarks.controller import LandmarkController, build_landmark_filter
from faceage_gui.ui.landmarks.tools import ClickTool
from faceage_gui.ui.widgets.controls import create_button, create_row
from faceage_gui.ui.widgets.section import Section


class CustomSchemeSection(Section):
    def __init__(self, controller: LandmarkController) -> None:
        self._controller, self._editor = controller, controller.editor
        self.name_edit = QLineEdit(placeholderText="The selected point's name")
        super().__init__(
            "Your own template",
            create_row(
                create_button(
                    "Load…", self.show_load_dialog, "mdi6.folder-open-outline", "Use any landmark file as the template"
                ),
                create_button("New", self.create_scheme, "mdi6.file-outline", "Start a template with no points"),
                create_button(
                    "Save…", self.show_save_dialog, "mdi6.content-save-outline", "Save it with its names and its map"
                ),
            ),
            create_row(
                create_button("Add", self.add_points, "mdi6.plus", "Each click on the photo adds a point; Esc ends"),
                create_button(
                    "Join",
                    self.join_points,
                    "mdi6.vector-curve",
                    "Join the points in the order selected; again to close",
                ),
                create_button("Drop", self.remove_points, "mdi6.minus", "Take the selected points out of the template"),
            ),
            self.name_edit,
            create_button(
                "Map to the head",
                self.map_to_head,
                "mdi6.head-outline",
                "Fix the points to the head as they lie now, so that other photos are delineated automatically",
            ),
            is_collapsed=True,
        )
        self.name_edit.editingFinished.connect(self._rename_point)
        controller.session.commit_requested.connect(self._rename_point)
        self._editor.selection_changed.connect(self._show_name)

    def show_load_dialog(self) -> None:
        if paths := dialogs.ask_open_paths(self, "Load a template", build_landmark_filter(SCHEME_SUFFIX[1:])):
            try:
                self._controller.apply_scheme(read_scheme_file(paths[0]))
            except FaceAgeError as error:
                self._controller.session.report_error(error)

    def show_save_dialog(self) -> None:
        self._rename_point()
        if (landmarks := self._editor.landmarks) is None:
            return
        name, name_filter = landmarks.scheme.title + SCHEME_SUFFIX, f"FaceAge template (*{SCHEME_SUFFIX})"
        if path := dialogs.ask_save_path(self, "Save the template", name, name_filter):
            try:
                if path.suffix.lower() != SCHEME_SUFFIX:
                    raise FaceAgeError(f"{path}: a template's name ends in {SCHEME_SUFFIX}; Export writes a .tem")
                TEMPLATE.write(path, replace(authoring.update_mean_shape(landmarks).scheme, title=path.stem))
                self._controller.session.show_status(f"Saved {path}")
            except FaceAgeError as error:
                self._controller.session.report_error(error)

    def create_scheme(self) -> None:
        if self._controller.observation:
            self._editor.commit_landmarks(authoring.create_empty_landmarks(), "New template")
            self.add_points()

    def add_points(self) -> None:
        def add_point(point: FloatArray) -> None:
            self._editor.commit_landmarks(
                authoring.add_point(self._editor.landmarks or authoring.create_empty_landmarks(), point), "Add point"
            )

        self._editor.set_tool(ClickTool("Click to add points; Esc when done", add_point))
        self._editor.setFocus()

    def join_points(self) -> None:
        self._apply_change(
            "Join points", 2, lambda landmarks: authoring.toggle_curve(landmarks, self._editor.selection)
        )

    def remove_points(self) -> None:
        self._apply_change(
            "Drop points", 1, lambda landmarks: authoring.delete_points(landmarks, self._editor.selection)
        )

    def map_to_head(self) -> None:
        posed_head, landmarks, session = self._controller.posed_head, self._editor.landmarks, self._controller.session
        if posed_head is None or landmarks is None:
            session.report_error("Mapping needs a fitted head, with the template's points placed on its photo.")
        elif landmarks.scheme.name != "custom":
            session.show_status(f"{landmarks.scheme.title} is already mapped to the head.")
        else:
            try:
                self._editor.commit_landmarks(
                    replace(
                        landmarks,
                        scheme=anchor_scheme(session.models, authoring.update_mean_shape(landmarks), posed_head),
                    ),
                    "Map",
                )
                session.show_status("Mapped: other photos can now be delineated in this template.")
            except FaceAgeError as error:
                session.report_error(error)

    def _apply_change(self, label: str, min_point_count: int, change: Callable[[Landmarks], Landmarks]) -> None:
        if self._editor.landmarks and len(self._editor.selection) >= min_point_count:
            self._editor.commit_landmarks(change(self._editor.landmarks), label)
        else:
            self._controller.session.show_status(
                f"Select {'a point' if min_point_count == 1 else 'two or more points'} first."
            )

    def _show_name(self) -> None:
        landmarks, index = self._editor.landmarks, self._editor.current_index
        self.name_edit.setText("" if landmarks is None or index is None else landmarks.scheme.point_names[index])

    def _rename_point(self) -> None:
        if self.name_edit.isModified() and (index := self._editor.current_index) is not None:
            self.name_edit.setModified(False)
            self._apply_change(
                "Rename point", 1, lambda landmarks: authoring.rename_point(landmarks, index, self.name_edit.text())
            )
