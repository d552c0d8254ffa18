"""The dialogs that average a directory, and that transform a face between two prototypes."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout

from faceage_gui.core.errors import Progress
from faceage_gui.core.landmarks.morph import DelineatedImage, downscale_face
from faceage_gui.io.outputs import OutputSet
from faceage_gui.ui import dialogs
from faceage_gui.ui.file_controller import build_photo_filter
from faceage_gui.ui.landmarks.controller import LandmarkController
from faceage_gui.ui.outputs import confirm_side_files
from faceage_gui.ui.views.image_view import ImageView
from faceage_gui.ui.widgets.controls import NoteLabel, create_button
from faceage_gui.ui.widgets.slider import Slider
from faceage_gui.workflows.averaging import (
    FaceSet,
    apply_prototype_transform,
    create_image_outputs,
    save_image_and_sidecar,
)
from faceage_gui.workflows.exports import create_project_outputs
from faceage_gui.workflows.photo_directories import collect_photo_paths

IMAGE_FILTER = "PNG (*.png);;JPEG (*.jpg *.jpeg)"
PREVIEW_SIDE_PX = 640


def show_average_dialog(controller: LandmarkController, directory: Path | None) -> None:
    session = controller.session
    directory = directory or dialogs.ask_directory(controller.editor, "Average the photos in a folder")
    if not directory or not (
        path := dialogs.ask_save_path(controller.editor, "Save the average", "average.png", IMAGE_FILTER)
    ):
        return
    if not confirm_side_files(controller.editor, OutputSet(generated=[path.with_suffix(".tem")])):
        return
    project = session.project

    def write_average(progress: Progress) -> tuple[int, list[str]]:
        photo_paths = collect_photo_paths([directory])
        outputs = create_project_outputs(project, create_image_outputs(path, photo_paths))
        outputs.check_paths(overwrite=True)
        face_set = FaceSet.from_photos(session.models, photo_paths, progress=progress)
        average_face = face_set.compute_average_face(progress)
        with outputs.record_writes():
            return len(photo_paths), save_image_and_sidecar(path, average_face, face_set.scheme)

    def open_average(outcome: tuple[int, list[str]]) -> None:
        photo_count, warnings = outcome
        controller.report_saved(f"Saved the average of {photo_count} photos as {path}", warnings)
        session.request_open([path])

    session.run_task("Averaging", write_average, open_average, is_persistent=True)


class TransformDialog(QDialog):
    """Transforms the open photo by the difference between two prototypes."""

    def __init__(self, controller: LandmarkController) -> None:
        super().__init__(controller.editor.window())
        self._controller = controller
        self._models = controller.session.models
        self.setWindowTitle("Transform between two averages")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        observation = controller.observation
        assert observation
        assert observation.landmarks
        self._session, self._observation, self._scheme = controller.session, observation, observation.landmarks.scheme
        self._face = DelineatedImage(observation.photo.image, observation.landmarks.points)
        self._preview_face = downscale_face(self._face, PREVIEW_SIDE_PX)
        self._endpoints: dict[str, tuple[Path, DelineatedImage, DelineatedImage]] = {}
        self._worker = controller.session.create_coalescing_worker(
            lambda face: self.preview_view.set_image(face.image, keep_view=True)
        )
        self.finished.connect(lambda: self._worker.discard_jobs())
        self.preview_view = ImageView()
        self.preview_view.set_image(self._preview_face.image)
        self.shape_slider, self.colour_slider = (
            Slider(name, -200, 200, 5, "%", default=50) for name in ("Shape", "Colour")
        )
        self._endpoint_label = NoteLabel("Choose the average to move away from, and the one to move towards.")
        self._save_button = create_button("Save…", self.show_save_dialog, "mdi6.content-save-outline", is_primary=True)
        self._save_button.setEnabled(False)
        column = QVBoxLayout()
        endpoint_buttons = (
            create_button(f"{end}…", partial(self.show_endpoint_dialog, end), "mdi6.image-outline")
            for end in ("From", "To")
        )
        for widget in (*endpoint_buttons, self._endpoint_label, self.shape_slider, self.colour_slider):
            widget.setFixedWidth(280)
            column.addWidget(widget)
        column.addStretch()
        column.addWidget(self._save_button)
        layout = QHBoxLayout(self)
        layout.addWidget(self.preview_view, 1)
        layout.addLayout(column)
        for signal in (
            self.shape_slider.value_dragged,
            self.shape_slider.value_committed,
            self.colour_slider.value_dragged,
            self.colour_slider.value_committed,
        ):
            signal.connect(self._update_preview)
        self.resize(900, 600)

    def show_endpoint_dialog(self, endpoint: str) -> None:
        if not (paths := dialogs.ask_open_paths(self, f"{endpoint}: an average face", build_photo_filter())):
            return

        def load_endpoint(progress: Progress) -> tuple[Path, DelineatedImage, DelineatedImage]:
            face = FaceSet.from_photos(self._models, paths[:1], scheme=self._scheme).load_face(0)
            return paths[0], face, downscale_face(face, PREVIEW_SIDE_PX)

        def set_endpoint(loaded: tuple[Path, DelineatedImage, DelineatedImage]) -> None:
            self._endpoints[endpoint] = loaded
            self._endpoint_label.setText(
                "\n".join(f"{end}: {path.name}" for end, (path, *_) in sorted(self._endpoints.items()))
            )
            self._save_button.setEnabled(len(self._endpoints) == 2)
            self._update_preview()

        task = self._session.run_task(f"Opening {paths[0].name}", load_endpoint, set_endpoint)
        self.finished.connect(lambda: task.request_cancel())

    def show_save_dialog(self) -> None:
        name = f"{Path(self._observation.photo.name).stem}-transformed.png"
        if not (path := dialogs.ask_save_path(self, "Save the transform", name, IMAGE_FILTER)):
            return
        if not confirm_side_files(self, OutputSet(generated=[path.with_suffix(".tem")])):
            return
        project = self._session.project
        (first, start, _), (second, end, _), weights = (
            self._endpoints["From"],
            self._endpoints["To"],
            self._get_weights(),
        )
        session, face, scheme, sources = (
            self._session,
            self._face,
            self._scheme,
            [first, second, self._observation.path],
        )

        def write_transform(progress: Progress) -> list[str]:
            outputs = create_project_outputs(project, create_image_outputs(path, list(filter(None, sources))))
            outputs.check_paths(overwrite=True)
            with outputs.record_writes():
                return save_image_and_sidecar(
                    path, apply_prototype_transform(scheme, face, start, end, *weights), scheme
                )

        session.run_task(
            f"Saving {path.name}",
            write_transform,
            partial(self._controller.report_saved, f"Saved {path}"),
            is_persistent=True,
        )

    def _get_weights(self) -> tuple[float, float]:
        return self.shape_slider.get_value() / 100, self.colour_slider.get_value() / 100

    def _update_preview(self) -> None:
        if len(self._endpoints) == 2:
            faces, weights = (
                (self._preview_face, self._endpoints["From"][2], self._endpoints["To"][2]),
                self._get_weights(),
            )
            self._worker.submit_job(lambda: apply_prototype_transform(self._scheme, *faces, *weights))
