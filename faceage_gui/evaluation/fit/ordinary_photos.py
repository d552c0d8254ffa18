"""The experiments on ordinary photos: side views, warnings, and photos of different people."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.errors import FaceAgeError, Progress
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fit_warning import WarningCause
from faceage_gui.core.fitting.fitter import fit_head
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.evaluation.fit import faults, side_views
from faceage_gui.io.images import read_photo
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.parsing import attach_parsing
from faceage_gui.workflows.training.datasets import read_dataset

type Table = dict[str, dict[str, float]]
type _Pair = tuple[str, Path, Path]
"""The label of a table's row, and two photos."""

_SIDE_YAWS_DEGREES = (60, 75, 90)
_RENDER_PITCHES_DEGREES = (-15, 0, 15)
_RENDERED_SUBJECT_COUNT = 8
_VIEW_CAUSES = (WarningCause.COVERED, WarningCause.CUT_OFF, WarningCause.TOO_SMALL, WarningCause.BLURRED)
_MIN_ADULT_AGE_YEARS, _MAX_AGE_GAP_YEARS = 18, 2
_RELIT_SUFFIX = ", relit"


@dataclass(frozen=True)
class OrdinaryPhotoExperiments:
    """Each experiment uses every `stride`-th photo or subject."""

    data_directory: Path
    progress: Progress
    stride: int = 1
    models: ModelSet = field(default_factory=ModelSet)

    def evaluate_side_views(self) -> Table:
        """Error at five points of CFP's profiles, in % of nasion to chin."""
        errors = np.array(
            [
                side_views.compute_cfp_error(self.models, self._load_fit_input(path), path.with_suffix(".txt"))
                for path in self._iterate_with_progress(sorted(self.data_directory.glob("cfp/*.jpg")), "cfp")
            ]
        )
        row = {
            "photos": len(errors),
            "no face": int(np.isinf(errors).sum()),
            "median %": 100 * float(np.median(errors)),
        }
        return {"cfp": row | {"over 6%": int((errors > side_views.MAX_PROFILE_ERROR).sum())}}

    def evaluate_yaw(self) -> Table:
        """Yaw of `faceage pose`, in degrees, against Pointing'04's nominal yaw and the true yaw of rendered heads."""
        records = [
            record
            for record in read_dataset(self.data_directory, "pointing04")
            if abs(float(record.columns["pan"])) in _SIDE_YAWS_DEGREES
        ]
        nominal = [
            (-float(record.columns["pan"]), side_views.estimate_yaw(self.models, record.path))
            for record in self._iterate_with_progress(records, "pointing04")
        ]
        paths, subjects = self._read_london_test_split()
        rendered: list[tuple[float, float]] = []
        for index, subject in enumerate(subjects[:_RENDERED_SUBJECT_COUNT]):
            side, sign = (("left", -1), ("right", 1))[index % 2]
            fit_inputs = [self._load_fit_input(paths[subject, view]) for view in ("front", f"{side}_profile")]
            pitches = np.roll(_RENDER_PITCHES_DEGREES, index)
            poses = [Pose(sign * yaw, pitch) for yaw, pitch in zip(_SIDE_YAWS_DEGREES, pitches, strict=True)]
            with TemporaryDirectory() as directory:
                yaws = side_views.estimate_rendered_yaws(self.models, fit_inputs, poses, Path(directory))
            rendered += zip((pose.yaw for pose in poses), yaws, strict=True)
        return _summarise_yaws("pointing04", np.array(nominal)) | _summarise_yaws("rendered", np.array(rendered))

    def evaluate_warnings(self) -> Table:
        """HELEN's photos by their warning: unchanged, and with a third of the face covered or cut off."""
        records = read_dataset(self.data_directory, "helen")
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        rng, kinds = np.random.default_rng(0), faults.OCCLUDER_KINDS
        for index, record in enumerate(self._iterate_with_progress(records, "helen")):
            original = self._load_fit_input(record.path)
            counts["unchanged"][self._classify_outcome(original, original)] += 1
            if original.detection is None or (points := original.detection.points) is None:
                continue
            kind, donor = kinds[index % len(kinds)], read_photo(records[index * self.stride - 1].path).image
            covered = self._create_fit_input(faults.cover_face(original.image, points, kind, donor, rng))
            outcome = self._classify_outcome(covered, original)
            counts["covered"][outcome] += 1
            counts[f"covered: {kind}"][outcome] += 1
            cut_off = self._create_fit_input(faults.cut_off_face(original.image, points, rng))
            counts["cut off"][self._classify_outcome(cut_off, None)] += 1
        outcomes = ("no warning", *_VIEW_CAUSES, WarningCause.LANDMARKS_OFF, "no face")
        return {
            label: {"photos": counter.total()} | {str(outcome): counter[outcome] for outcome in outcomes}
            for label, counter in sorted(counts.items(), reverse=True)
        }

    def evaluate_identity(self) -> Table:
        """Pairs of photos flagged as different people: London's test subjects, and FG-NET's adults."""
        load_fit_input = lru_cache(maxsize=8)(self._load_fit_input)
        rng, flags = np.random.default_rng(0), defaultdict(list)
        for label, first_path, second_path in self._generate_pairs():
            first, second = load_fit_input(first_path), load_fit_input(second_path)
            if label.endswith(_RELIT_SUFFIX):
                second = self._create_fit_input(faults.change_lighting(second.image, rng))
            if first.detection and second.detection:
                flags[label].append(bool(fit_head(self.models.head, [first, second]).identity_warnings))
        return {label: {"pairs": len(values), "flagged": sum(values)} for label, values in sorted(flags.items())}

    def _generate_pairs(self) -> Iterator[_Pair]:
        paths, subjects = self._read_london_test_split()
        for index, subject in enumerate(self._iterate_with_progress(subjects, "london")):
            side, other = ("left", "right")[index % 2], subjects[index * self.stride - 1]
            front = paths[subject, "front"]
            yield "other: front", front, paths[other, "front"]
            yield "other: profile", front, paths[other, f"{side}_profile"]
            yield "same: smiling", front, paths[subject, "smiling"]
            yield "same: 3/4", front, paths[subject, f"{side}_3quarter"]
            yield "same: profile", front, paths[subject, f"{side}_profile"]
            yield "same" + _RELIT_SUFFIX, front, paths[subject, ("smiling", f"{side}_profile")[index // 2 % 2]]
        adults = sorted(
            (record.subject, record.age, record.path)
            for record in read_dataset(self.data_directory, "fgnet")
            if record.age and record.age >= _MIN_ADULT_AGE_YEARS and int(record.subject) % 2 == 0
        )
        pairs = [
            ("same: fgnet", path, next_path)
            for (subject, age, path), (next_subject, next_age, next_path) in pairwise(adults)
            if subject == next_subject and next_age - age <= _MAX_AGE_GAP_YEARS
        ]
        yield from self._iterate_with_progress(pairs, "fgnet")

    def _read_london_test_split(self) -> tuple[dict[tuple[str, str], Path], list[str]]:
        """Return the paths by subject and view, where `smiling` is a view, and the subjects."""
        paths = {
            (
                record.subject,
                record.columns["view"] if record.columns["expression"] == "neutral" else "smiling",
            ): record.path
            for record in read_dataset(self.data_directory, "london")
            if record.is_test_split
        }
        return paths, sorted({subject for subject, _ in paths})

    def _classify_outcome(self, fit_input: FitInput, original: FitInput | None) -> str:
        """Return the cause of the first warning. A detection away from that of `original` is another person's face."""
        detection = fit_input.detection
        if detection is None:
            return "no face"
        if original and original.detection:
            centre, box = detection.box.reshape(2, 2).mean(axis=0), original.detection.box
            if (centre < box[:2]).any() or (centre > box[2:]).any():
                return "no face"
        warnings = fit_head(self.models.head, [fit_input]).warnings
        return warnings[0].cause if warnings else "no warning"

    def _load_fit_input(self, path: Path) -> FitInput:
        photo = read_photo(path)
        return replace(self._create_fit_input(photo.image), focal_length=photo.focal_length)

    def _create_fit_input(self, image: Image) -> FitInput:
        detection = next(iter(self.models.detector.detect_faces(image)), None)
        return attach_parsing(self.models, FitInput(image, detection)) if detection else FitInput(image, None)

    def _iterate_with_progress[T](self, items: Sequence[T], set_name: str) -> Iterator[T]:
        if not items:
            raise FaceAgeError(f"{self.data_directory / set_name} has no photos for this experiment")
        for index in range(0, len(items), self.stride):
            self.progress(index / len(items), set_name)
            yield items[index]


def _summarise_yaws(name: str, yaws: FloatArray) -> Table:
    """Tabulate `yaws` (N, 2), expected and estimated, by the expected magnitude and over all."""
    expected, estimated = abs(yaws[:, 0]), yaws[:, 1] * np.sign(yaws[:, 0])
    masks = {f"{name} {yaw}": expected == yaw for yaw in _SIDE_YAWS_DEGREES} | {name: expected > 0}
    return {
        label: {
            "photos": int(mask.sum()),
            "no face": int(np.isnan(estimated[mask]).sum()),
            "median yaw": float(np.nanmedian(estimated[mask])),
            "mean error": float(np.nanmean(abs(estimated - expected)[mask])),
        }
        for label, mask in masks.items()
        if mask.any()
    }
