"""The experiments on the fit. Each returns a table, and `faceage evaluate fit` prints its docstring as the title."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import Progress
from faceage_gui.core.fitting.basis import get_fit_basis
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_head
from faceage_gui.evaluation.fit import coverage, peers, profiles, scans, selfies
from faceage_gui.io.images import read_photo
from faceage_gui.models.bundled import load_face_detector, load_head_model
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.parsing import attach_parsing
from faceage_gui.workflows.training.datasets import read_dataset

Table = dict[str, dict[str, float]]


@dataclass(frozen=True)
class FitExperiments:
    data_directory: Path
    tools_directory: Path
    progress: Progress

    def evaluate_scans(self) -> Table:
        """Mean distance from each scan to the fitted surface, in mm."""
        model, table = load_head_model(), {}
        for directory in self._iterate_with_progress(
            sorted(path.parent for path in self.data_directory.glob("scans/*/scan.npz")), "Scans"
        ):
            fit_inputs = [_load_fit_input(directory / f"{view}.jpg") for view in ("front", "left90", "right90")]
            heads = {
                "mean head": get_fit_basis(model).adult_vertices,
                "front": fit_head(model, fit_inputs[:1]).neutral_vertices,
                "front and profiles": fit_head(
                    model, [fit_input for fit_input in fit_inputs if fit_input.detection]
                ).neutral_vertices,
            }
            scan_points = scans.load_scan_points(directory / "scan.npz")
            table[directory.name] = {
                name: scans.measure_scan_distance(scan_points, vertices, model.mesh.triangles)
                for name, vertices in heads.items()
            }
        return table | {"mean": _compute_column_means(table)}

    def evaluate_profiles(self) -> Table:
        """Silhouette error on London's test subjects, in % of the pupil distance."""
        records = [
            record
            for record in read_dataset(self.data_directory, "london")
            if record.is_test_split and record.columns["expression"] == "neutral"
        ]
        paths = {(record.subject, record.columns["view"]): record.path for record in records}
        subject_errors = []
        for subject in self._iterate_with_progress(sorted({record.subject for record in records}), "Profiles"):
            front_input, *profile_inputs = (
                _load_fit_input(paths[subject, view]) for view in ("front", "left_profile", "right_profile")
            )
            subject_errors.append(
                asdict(profiles.compute_profile_errors(load_head_model(), front_input, profile_inputs))
            )
        errors = {name: np.ravel([row[name] for row in subject_errors]) for name in subject_errors[0]}
        return {
            name.replace("_", " "): _summarise_errors(errors[name], profiles.MAX_SILHOUETTE_ERROR) for name in errors
        }

    def evaluate_selfies(self) -> Table:
        """One subject at four camera distances."""
        model, paths = load_head_model(), sorted(self.data_directory.glob("selfies/*cm.jpg"))
        table = {path.stem: asdict(selfies.measure_selfie(model, _load_fit_input(path))) for path in paths}
        mean_ratio = selfies.compute_nose_width_ratio(model, get_fit_basis(model).adult_vertices)
        return table | {"mean head": {"nose_to_face_width": mean_ratio}}

    def evaluate_coverage(self) -> Table:
        """Error at five published landmarks, in % of the pupil distance."""
        table = {}
        for name, indices in coverage.REFERENCE_INDICES.items():
            records = [record for record in read_dataset(self.data_directory, name) if record.columns["landmarks"]]
            errors = [
                coverage.compute_landmark_error(
                    load_head_model(),
                    _load_fit_input(record.path),
                    self.data_directory / name / record.columns["landmarks"],
                    indices,
                )
                for record in self._iterate_with_progress(records, name)
            ]
            table[name] = _summarise_errors(np.array(errors), coverage.MAX_LANDMARK_ERROR)
        return table

    def evaluate_speed(self, eos_python: Path) -> Table:
        """Fitting time against eos, in ms."""
        front_paths = sorted(self.data_directory.glob("scans/*/front.jpg"))
        table = {
            path.parent.name: peers.time_against_eos(
                self.tools_directory, eos_python, load_head_model(), _load_fit_input(path)
            )
            for path in front_paths
        }
        return table | {"mean": _compute_column_means(table)}

    def _iterate_with_progress[T](self, items: Sequence[T], stage_name: str) -> Iterator[T]:
        for index, item in enumerate(items):
            self.progress(index / len(items), stage_name)
            yield item


def _load_fit_input(path: Path) -> FitInput:
    photo = read_photo(path)
    detection = next(iter(load_face_detector().detect_faces(photo.image)), None)
    fit_input = FitInput(photo.image, detection, focal_length=photo.focal_length)
    return attach_parsing(ModelSet(), fit_input) if detection else fit_input


def _compute_column_means(table: Table) -> dict[str, float]:
    return {name: float(np.mean([row[name] for row in table.values()])) for name in next(iter(table.values()), {})}


def _summarise_errors(errors: FloatArray, max_error: float) -> dict[str, float]:
    finite_errors = errors[np.isfinite(errors)]
    return {
        "photos": len(errors),
        "fitted": len(finite_errors),
        "mean %": 100 * float(finite_errors.mean()),
        "worst %": 100 * float(finite_errors.max()),
        f"within {100 * max_error:g}%": int((errors <= max_error).sum()),
    }
