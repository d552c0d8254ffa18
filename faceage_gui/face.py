"""The public Python API."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.arrays import FloatArray, Image, IndexArray
from faceage_gui.core.compositing.compositor import CROSSFADE_RANGE_DEGREES
from faceage_gui.core.editing.controls import set_control_values
from faceage_gui.core.editing.plan import Planning
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.document.project import is_project_file, replace_project_file
from faceage_gui.document.state import Visit
from faceage_gui.io.concurrency import FileVersion, read_file_version
from faceage_gui.io.images import OUTPUT_IMAGE_SUFFIXES
from faceage_gui.io.outputs import is_same_file
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline import opening, photos, subjects
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.fitting import fit_visit
from faceage_gui.pipeline.project_evaluator import ProjectEvaluator
from faceage_gui.pipeline.subjects import FaceSelection
from faceage_gui.workflows import arguments, exports

if TYPE_CHECKING:
    from faceage_gui.pipeline.measurement import Reading

FilePath = str | PathLike[str]


@dataclass
class _Source:
    """The files that a `Face` was opened from. Derived faces share it, so that each knows of the others' saves."""

    input_paths: tuple[Path, ...] = ()
    project_path: Path | None = None
    project_version: FileVersion = None


@dataclass(frozen=True)
class FaceSummary:
    """A face of `Face.list_faces`. `box` is left, top, right, bottom in pixels. `age` and `sex` need a fit."""

    number: int
    box: tuple[float, ...]
    is_selected: bool
    age: float | None
    sex: str | None


def _require_selection(value: object) -> FaceSelection:
    if isinstance(value, str):
        if value != "all":
            raise FaceAgeError(f'face is {value!r}; expected a number from 1, or "all"')
        return "all"
    if (number := arguments.require_integer(value, "face")) < 1:
        raise FaceAgeError(f'face is {number}; expected a number from 1, or "all"')
    return number


class Face:
    """The selected face of a project, or all of them. Immutable: each step returns a new `Face` that shares the caches.

    `failures` is None if one face is selected. If all are, it has the error of each that could not be fitted.
    """

    def __init__(
        self, evaluator: ProjectEvaluator, source: _Source | None = None, failures: Sequence[str] | None = None
    ) -> None:
        self._evaluator, self._source, self._failures = evaluator, source or _Source(), failures

    @staticmethod
    def open(
        path: FilePath,
        *more: FilePath,
        landmarks: FilePath | None = None,
        age: float | None = None,
        face: FaceSelection | None = None,
        same_person: bool = False,
        automatic: bool = False,
        progress: Progress = ignore_progress,
    ) -> Face:
        """A project, or photos of one person. `age` is their age now, estimated unless given.

        `face` is a number from 1, the largest face and the default, or "all". Photos that seem to show different people
        are refused, unless `same_person`. The landmark file beside each photo is used, unless `automatic`.
        """
        models, paths = ModelSet(), tuple(arguments.require_path(each, "path") for each in (path, *more))
        landmark_path = None if landmarks is None else arguments.require_path(landmarks, "landmarks")
        age = arguments.update_age_settings(AgeSettings(), None, {"present": age}).present
        automatic, progress = arguments.require_flag(automatic, "automatic"), arguments.require_progress(progress)
        same_person = arguments.require_flag(same_person, "same_person")
        selection = None if face is None else _require_selection(face)
        if selection == "all" and (more or age is not None):
            raise FaceAgeError(f'{"a second photo" if more else "age"} describes one person, but face is "all"')
        if project_path := next(filter(is_project_file, paths), None):
            if more or landmark_path:
                raise FaceAgeError(f"{project_path}: a project is opened by itself, with no other photos or landmarks")
            source = _Source((), project_path.absolute(), read_file_version(project_path))
            project = opening.open_photo_or_project(models, project_path, None if selection else age, progress)
        else:
            source = _Source(tuple(each.absolute() for each in (*paths, landmark_path) if each))
            number = None if selection == "all" else selection
            project = opening.read_photos_as_project(
                models, paths, landmark_path, age, number, progress, ignore_sidecars=automatic
            )
            if selection != "all":
                visit = fit_visit(models, project.selected_visit, progress)
                if not same_person and (mismatched := photos.list_mismatched_observations(visit)):
                    raise FaceAgeError(
                        f"{photos.describe_mismatch(visit, mismatched)}; if it is one person, "
                        "give --same-person, or same_person=True in Python"
                    )
                project, selection = project.replace_visit(visit), None
        failures = None
        if selection:
            project, failures = subjects.select_faces(models, project, selection, paths[0], age, progress)
            if age is not None:
                visit = project.selected_visit
                project = project.replace_visit(replace(visit, age=replace(visit.age, present=age)))
        return Face(ProjectEvaluator(models, project), source, failures if selection == "all" else None)

    def list_faces(self) -> list[FaceSummary]:
        """Every face in the photo, largest first."""
        summaries, selected_visits = [], self._list_selected_visits()
        for face in subjects.list_faces(self._evaluator.project):
            age = sex = None
            if face.visit and face.visit.reconstruction:
                settings, estimate = face.visit.age, face.visit.reconstruction.age_estimate
                age, sex = settings.present or estimate.age, settings.sex or estimate.sex
            is_selected = face.is_selected or face.visit in selected_visits
            summaries.append(FaceSummary(face.number, tuple(face.box.tolist()), is_selected, age, sex))
        return summaries

    def select_face(self, face: FaceSelection, progress: Progress = ignore_progress) -> Face:
        """With further steps applying to the face of this number, or to "all". Everybody keeps their changes."""
        selection, progress, evaluator = _require_selection(face), arguments.require_progress(progress), self._evaluator
        file_name = self._source.project_path or self.state.observations[0].photo.name
        project, failures = subjects.select_faces(
            evaluator.models, evaluator.project, selection, file_name, progress=progress
        )
        return Face(evaluator.replace_project(project), self._source, failures if selection == "all" else None)

    @property
    def result(self) -> HeadEvaluator:
        return self._evaluator.head

    @property
    def state(self) -> Visit:
        return self.result.visit

    def _list_selected_visits(self) -> list[Visit]:
        if self._failures is None:
            return [self.state]
        faces = subjects.list_faces(self._evaluator.project)
        return [face.visit for face in faces if face.visit and face.visit.reconstruction]

    def _require_single_head(self, name: str) -> HeadEvaluator:
        if self._failures is not None:
            raise FaceAgeError(f"{name} is for one face, but all are selected; call select_face with a number first")
        return self.result

    def _map_visits(self, change: Callable[[Visit], Visit]) -> Face:
        project = self._evaluator.project
        for visit in self._list_selected_visits():
            project = project.replace_visit(change(visit))
        return Face(self._evaluator.replace_project(project), self._source, self._failures)

    def aged(self, to: float | None = None, *, by: float | None = None, **settings: Any) -> Face:
        """At the age `to`, or `by` years from the present age, within 1 to 90.

        `settings` are fields of `AgeSettings`: present, sex, method, shape, skin, grey, variant.
        """
        years = None if by is None else arguments.require_number(by, "by")
        if years is not None and to is not None:
            raise FaceAgeError("to and by are both given; expected one of them")
        if years is not None and not isfinite(years):
            raise FaceAgeError(f"by is {years}; expected a finite number of years")
        for name in ("present", "sex"):
            if settings.get(name) is not None:
                self._require_single_head(name)

        def set_age(visit: Visit) -> Visit:
            visit = replace(visit, age=arguments.update_age_settings(visit.age, to, settings))
            if settings.get("model") is not None:
                self._evaluator.models.resolve_ageing_model(visit.age.model)  # raises now if it is unusable
            return visit if years is None else subjects.offset_target_age(visit, years)

        return self._map_visits(set_age)

    def turned(self, yaw: float | None = None, pitch: float | None = None, roll: float | None = None) -> Face:
        """With the head at these angles to the camera, in degrees. An angle left out stays as it is.

        At a yaw that the photo cannot follow, the image comes from the photo that was taken nearest to it.
        """
        new_angles = arguments.convert_angles(yaw=yaw, pitch=pitch, roll=roll)

        def set_pose(visit: Visit) -> Visit:
            if "yaw" in new_angles and self._failures is None:
                views = self.result.reconstruction.fit.views
                yaw_differences = [abs(view.camera.pose.yaw - new_angles["yaw"]) for view in views]
                if yaw_differences[visit.view_index] > CROSSFADE_RANGE_DEGREES[0]:
                    visit = replace(visit, selected_index=yaw_differences.index(min(yaw_differences)))
            return replace(visit, pose=replace(visit.effective_pose, **new_angles))

        return self._map_visits(set_pose) if new_angles else self

    def edited(self, values: Mapping[str, float]) -> Face:
        """With controls such as "nose.hump" set, in mm or degrees."""
        control_values = arguments.convert_control_values(values)

        def set_controls(visit: Visit) -> Visit:
            plan = set_control_values(visit.edits.plan, control_values)
            return replace(visit, edits=visit.edits.replace_active_plan(plan))

        return self._map_visits(set_controls)

    def planned(self, edits: Planning) -> Face:
        """With these plans, rulers, expression and known distance."""
        planning = arguments.convert_planning(edits, len(self._require_single_head("planned").mesh.mirror_indices))
        return self._map_visits(lambda visit: replace(visit, edits=planning))

    @property
    def age(self) -> float:
        """The present age in years, given or estimated."""
        return self._require_single_head("age").present_age

    @property
    def pose(self) -> Pose:
        return self._require_single_head("pose").pose

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why the result may be poor, and what to do about it. Empty if all is well."""
        if self._failures is None:
            return self.result.warning_messages
        evaluator, project = self._evaluator, self._evaluator.project
        messages = (
            f"face {face.number}: {message}"
            for face in subjects.list_faces(project)
            if face.visit and face.visit.reconstruction
            for message in evaluator.replace_project(project.select_visit(face.visit.id)).head.warning_messages
        )
        return *self._failures, *messages

    @property
    def landmarks(self) -> FloatArray | None:
        """(N, 2) pixels in the photo; NaN where missing."""
        landmarks = self._require_single_head("landmarks").visit.selected_observation.landmarks
        return landmarks.points.copy() if landmarks else None

    @property
    def vertices(self) -> FloatArray:
        """(V, 3) mm: the head at rest with a neutral expression, edited and aged."""
        return self._require_single_head("vertices").neutral_vertices.copy()

    @property
    def triangles(self) -> IndexArray:
        """(T, 3) indices into `vertices`."""
        return self.result.mesh.triangles.copy()

    def picture(self, photo: int | None = None, longest: int | None = None) -> Image:
        """(H, W, 3) uint8: the photo with every subject's changes, at its own size or with no side over `longest`."""
        if photo is not None:
            photo, photo_count = arguments.require_integer(photo, "photo"), len(self.state.fitted_observations)
            if not -photo_count <= photo < photo_count:
                raise FaceAgeError(f"photo is {photo}; expected an index from 0 to {photo_count - 1}")
            photo %= photo_count
        max_side = None if longest is None else arguments.require_pixel_length(longest, "longest")
        return self._evaluator.render_image(photo, max_side).copy()

    def measures(self) -> list[Reading]:
        from faceage_gui.pipeline.measurement import measure_face

        return measure_face(self._require_single_head("measures"))

    def save_strip(self, path: FilePath, progress: Progress = ignore_progress, *, overwrite: bool = False) -> None:
        """Write one image of this face at ages from childhood to 90. An image is replaced even without `overwrite`."""
        output_path, progress = arguments.require_path(path, "path"), arguments.require_progress(progress)
        arguments.require_flag(overwrite, "overwrite")
        self._require_single_head("save_strip")
        exports.match_suffix(output_path, OUTPUT_IMAGE_SUFFIXES)
        exports.export_age_series(self._evaluator, output_path, progress, self._list_input_paths())

    def save(self, path: FilePath, progress: Progress = ignore_progress, *, overwrite: bool = False) -> None:
        """Write an image, a mesh, a video, Slicer markups, a PDF report or a project, by the extension of `path`.

        `overwrite` permits replacing another project, a landmark file or a side file that FaceAge did not generate.
        """
        output_path, progress = arguments.require_path(path, "path"), arguments.require_progress(progress)
        overwrite, source = arguments.require_flag(overwrite, "overwrite"), self._source
        if (suffix := exports.match_suffix(output_path)) not in exports.GROUP_SUFFIXES:
            self._require_single_head(f"{output_path}: a {suffix} file")
        if source.project_path and is_project_file(output_path) and is_same_file(output_path, source.project_path):
            expected_version = read_file_version(output_path) if overwrite else source.project_version
            source.project_version = replace_project_file(output_path, self._evaluator.project, expected_version)
        else:
            exports.export_file(self._evaluator, output_path, progress, self._list_input_paths(), overwrite)

    def _list_input_paths(self) -> list[Path]:
        return [*self._source.input_paths, *filter(None, [self._source.project_path])]
