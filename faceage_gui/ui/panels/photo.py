"""The Photo panel: the photos of the visit, and which face in each is this subject's."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import override

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import QListView, QListWidget, QListWidgetItem, QSizePolicy

from faceage_gui.core.detection.profile_yaw import PROFILE_MIN_FITTED_YAW_DEGREES
from faceage_gui.core.errors import Progress
from faceage_gui.document.state import Visit
from faceage_gui.pipeline import photos, subjects
from faceage_gui.ui import dialogs
from faceage_gui.ui.file_controller import build_photo_filter
from faceage_gui.ui.identity import confirm_same_person
from faceage_gui.ui.panels.base import Panel
from faceage_gui.ui.session import Session
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.thumbnails import THUMBNAIL_SIDE_PX, create_thumbnail
from faceage_gui.ui.widgets.controls import NoteLabel, create_button, create_row
from faceage_gui.ui.widgets.section import Section

MAX_FRONT_YAW_DEGREES = 20


class PhotoPanel(Panel):
    view_name = "Landmarks"
    requires_reconstruction = False

    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session)
        self._shell = shell
        self._list_cache_key: tuple[object, ...] = ()
        self.face_list = QListWidget()
        self.face_list.setViewMode(QListView.ViewMode.IconMode)
        self.face_list.setMovement(QListView.Movement.Static)
        self.face_list.setResizeMode(QListView.ResizeMode.Adjust)
        self.face_list.currentRowChanged.connect(self.assign_face)
        self._face_prompt = NoteLabel(is_warning=True)
        self.face_section = Section("Which face is this person?", self._face_prompt, self.face_list)

        self.photo_list = QListWidget()
        self.photo_list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.photo_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.photo_list.currentRowChanged.connect(session.select_photo)
        for list_widget in (self.face_list, self.photo_list):
            list_widget.setSpacing(2)
            list_widget.setIconSize(QSize(THUMBNAIL_SIDE_PX, THUMBNAIL_SIDE_PX))
            list_widget.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        add_button = create_button(
            "Add photos…", self._show_add_dialog, "mdi6.image-plus-outline", "More photos of this person", True
        )
        self.make_main_button = create_button(
            "Make main", self._promote_photo, "mdi6.star-outline", "Take the light and the age from this one"
        )
        self.remove_button = create_button(
            "Remove", self._remove_photo, "mdi6.trash-can-outline", "Fit without this photo"
        )
        hint = NoteLabel("A front photo and both profiles give the truest head: the nose and chin need a side view.")
        photo_section = Section(
            "Photos of this person",
            self.photo_list,
            add_button,
            create_row(self.make_main_button, self.remove_button),
            hint,
        )
        self.add_widgets(self.face_section, photo_section)
        shell.add_menu_action(
            "File", "Add photos of this person…", self._show_add_dialog, "Ctrl+Shift+A", "mdi6.image-plus-outline"
        )
        session.document_opened.connect(self._invalidate_lists)

    def _invalidate_lists(self) -> None:
        self._list_cache_key = ()

    @override
    def show_visit(self, visit: Visit) -> None:
        if not visit.observations:
            return
        cache_key = (
            visit.selected_index,
            visit.reconstruction,
            *((each.photo.name, id(each.photo), each.detection) for each in visit.observations),
        )
        if cache_key == self._list_cache_key:
            return
        self._list_cache_key = cache_key
        for list_widget in (self.photo_list, self.face_list):
            list_widget.blockSignals(True)
            list_widget.clear()
        for index, observation in enumerate(visit.observations):
            icon = create_thumbnail(
                observation.photo.image, observation.detection.box if observation.detection else None
            )
            self.photo_list.addItem(QListWidgetItem(icon, _describe_observation(visit, index)))
        self.photo_list.setCurrentRow(visit.selected_index)
        self.photo_list.setFixedHeight(len(visit.observations) * (self.photo_list.sizeHintForRow(0) + 4) + 4)
        self._populate_face_list(visit)
        for list_widget in (self.photo_list, self.face_list):
            list_widget.blockSignals(False)
        self.make_main_button.setEnabled(visit.selected_index > 0 and visit.selected_observation.can_fit)
        self.remove_button.setEnabled(len(visit.observations) > 1)

    def _populate_face_list(self, visit: Visit) -> None:
        """Offer the selected photo's faces if they must match other photos. With one photo, each is its own subject."""
        observation = visit.selected_observation
        is_ambiguous = len(observation.detections) > 1 and len(visit.observations) > 1
        self.face_section.setVisible(is_ambiguous)
        self.face_list.setFixedHeight(min(ceil(len(observation.detections) / 4), 3) * (THUMBNAIL_SIDE_PX + 11) + 6)
        self._face_prompt.setText(
            f"This photo shows {len(observation.detections)} faces. Click the one who is in the other photos."
        )
        for detection in observation.detections if is_ambiguous else ():
            item = QListWidgetItem(create_thumbnail(observation.photo.image, detection.box), None, self.face_list)  # type: ignore[call-overload]
            item.setSizeHint(QSize(THUMBNAIL_SIDE_PX + 6, THUMBNAIL_SIDE_PX + 8))
            if detection is observation.detection:
                self.face_list.setCurrentItem(item)

    def assign_face(self, index: int) -> None:
        """Make detection `index` of the selected photo this subject's face, unless another subject has work on it."""
        session, detections = self.session, self.session.visit.selected_observation.detections
        if not 0 <= index < len(detections):
            return
        for face in subjects.list_faces(session.project):
            if face.is_selected or face.visit is None or subjects.is_unedited(face.visit):
                continue
            if any(observation.detection is detections[index] for observation in face.visit.observations):
                session.report_error(f"That is face {face.number}, which has its own changes. Add the photos to it.")
                self._invalidate_lists()
                QTimer.singleShot(0, self, lambda: self.show_visit(session.visit))  # not while the list is signalling
                return
        session.change_photos("Choose the face", lambda visit, _: photos.select_detection(visit, index))

    def _show_add_dialog(self) -> None:
        if paths := dialogs.ask_open_paths(self, "Add photos of this person", build_photo_filter()):
            self.add_photos(paths)

    def add_photos(self, paths: Sequence[Path]) -> None:
        def append_photos(visit: Visit, progress: Progress) -> Visit:
            return photos.add_photos(self.session.models, visit, paths, progress)

        def confirm_photos(visit: Visit) -> bool:
            new_photos = [each.photo for each in visit.observations if each.photo not in previous_photos]
            return confirm_same_person(self, visit, new_photos)

        previous_photos = [observation.photo for observation in self.session.visit.observations]
        self._shell.show_panel("Photo")
        self.session.change_photos("Add photos", append_photos, confirm_photos)

    def _promote_photo(self) -> None:
        self.session.change_photos("Make main", lambda visit, _: photos.promote_selected_photo(visit))

    def _remove_photo(self) -> None:
        self.session.change_photos("Remove the photo", lambda visit, _: photos.remove_selected_photo(visit))


def _describe_observation(visit: Visit, index: int) -> str:
    observation, views = visit.observations[index], visit.reconstruction.fit.views if visit.reconstruction else ()
    if index < len(views):
        yaw_degrees = abs(views[index].camera.pose.yaw)
        view_label = (
            "Front"
            if yaw_degrees < MAX_FRONT_YAW_DEGREES
            else "Three-quarter"
            if yaw_degrees < PROFILE_MIN_FITTED_YAW_DEGREES
            else "Profile"
        )
    else:
        view_label = "No face found: see Landmarks"
    width, height = observation.image_size
    return f"{observation.photo.name}\n{view_label}{', main' if index == 0 and views else ''}\n{width} × {height}"
