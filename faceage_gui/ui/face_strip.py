"""The column of face thumbnails that selects the subject. It is shown in every workspace, if there are several."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import QLabel, QListView, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from faceage_gui.ui.session import Session
from faceage_gui.ui.subject_controller import SubjectController
from faceage_gui.ui.theme import apply_style
from faceage_gui.ui.thumbnails import THUMBNAIL_SIDE_PX, create_thumbnail

if TYPE_CHECKING:
    from faceage_gui.pipeline.subjects import ProjectFace

_WIDTH_PX = 104
_ITEM_SIZE = QSize(78, THUMBNAIL_SIDE_PX + 26)


class FaceStrip(QWidget):
    def __init__(self, session: Session, controller: SubjectController) -> None:
        super().__init__()
        self._session, self._controller = session, controller
        self._thumbnail_keys: list[object] = []
        self._is_presenting = False
        self.face_list = QListWidget()
        self.face_list.setViewMode(QListView.ViewMode.IconMode)
        self.face_list.setMovement(QListView.Movement.Static)
        self.face_list.setResizeMode(QListView.ResizeMode.Adjust)
        self.face_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.face_list.setIconSize(QSize(THUMBNAIL_SIDE_PX, THUMBNAIL_SIDE_PX))
        self.face_list.setSpacing(2)
        self.face_list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.face_list.setAccessibleName("The faces in the photo")
        heading = apply_style(QLabel("Faces"), "heading")
        heading.setFixedHeight(38)
        column_layout = QVBoxLayout(self)
        column_layout.setContentsMargins(4, 0, 4, 4)
        column_layout.setSpacing(0)
        column_layout.addWidget(heading)
        column_layout.addWidget(self.face_list)
        self.setFixedWidth(_WIDTH_PX)
        self.hide()
        self.face_list.currentRowChanged.connect(lambda row: controller.select_face(row + 1))
        session.visit_changed.connect(self._update_items)
        controller.pending_face_changed.connect(self._update_items)

    def set_presentation_mode(self, is_presenting: bool) -> None:
        self._is_presenting = is_presenting
        self._update_items()

    def _list_faces(self) -> list[ProjectFace]:
        if not self._session.visit.observations:
            return []
        from faceage_gui.pipeline.subjects import list_faces  # slow to import

        faces = list_faces(self._session.project)
        return faces if len(faces) > 1 else []

    def _update_items(self) -> None:
        faces = self._list_faces()
        self.setVisible(bool(faces) and not self._is_presenting)
        keys: list[object] = [(face.observation.photo.id, face.observation.detection) for face in faces]
        with QSignalBlocker(self.face_list):
            if keys != self._thumbnail_keys:
                self._thumbnail_keys = keys
                self.face_list.clear()
                for face in faces:
                    item = QListWidgetItem(create_thumbnail(face.observation.photo.image, face.box), "", self.face_list)
                    item.setSizeHint(_ITEM_SIZE)
                    item.setToolTip(f"Select face {face.number}. The others keep their changes")
            for row, face in enumerate(faces):
                target_age = face.visit.age.target if face.visit else None
                suffix = "" if target_age is None else f" · age {target_age:.0f}"
                self.face_list.item(row).setText(f"{face.number}{suffix}")
            selected_number = next((face.number for face in faces if face.is_selected), 0)
            self.face_list.setCurrentRow((self._controller.pending_face_number or selected_number) - 1)
