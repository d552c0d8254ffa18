"""Averages, alignments and transforms of photo files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.core.geometry.transforms import align_generalised_procrustes, compute_centroid_size
from faceage_gui.core.landmarks.delineator import NON_FACE_INDICES
from faceage_gui.core.landmarks.morph import DelineatedImage, average_faces, transform_face
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.io.images import OUTPUT_IMAGE_SUFFIXES, PHOTO_SUFFIXES, read_photo, read_photo_size, write_image
from faceage_gui.io.landmark_files.photos import ImageSize
from faceage_gui.io.outputs import OutputSet
from faceage_gui.io.sidecar_paths import list_sidecars, list_suffix_spellings
from faceage_gui.models.landmark_schemes import load_landmark_scheme
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.sidecars import resolve_landmarks, save_landmarks
from faceage_gui.workflows.annotation import is_same_scheme
from faceage_gui.workflows.photo_directories import delineate_file, map_delineation


@dataclass(frozen=True, eq=False)
class FaceSet:
    """Photos in one scheme, with their `shapes` (S, N, 2) and `image_sizes` (S, 2), in pixels."""

    photo_paths: Sequence[Path]
    scheme: LandmarkScheme
    shapes: FloatArray
    image_sizes: FloatArray

    @staticmethod
    def from_photos(
        models: ModelSet,
        photo_paths: Sequence[Path],
        ignore_sidecars: bool = False,
        progress: Progress = ignore_progress,
        scheme: LandmarkScheme | None = None,
    ) -> FaceSet:
        """Use each photo's sidecar unless `ignore_sidecars`, and delineate the other photos in the same scheme."""
        image_sizes = {path: read_photo_size(path) for path in photo_paths}
        custom_schemes = (scheme,) if scheme else ()
        sources = {
            path: source
            for path in photo_paths
            if not ignore_sidecars and (source := resolve_landmarks(path, image_sizes[path], custom_schemes))
        }
        first_source = None if scheme else next(iter(sources.values()), None)
        common_scheme = first_source.landmarks.scheme if first_source else scheme or load_landmark_scheme("frl189")
        for source in sources.values():
            landmarks = source.landmarks
            if not is_same_scheme(landmarks.scheme, common_scheme):
                reference = first_source.path if first_source else common_scheme.title
                raise FaceAgeError(f"{source.path}: its {len(landmarks.scheme)} points are not those of {reference}")
            if (~landmarks.is_missing).sum() < 3 or not compute_centroid_size(landmarks.points):
                raise FaceAgeError(f"{source.path}: has fewer than three points")
        shapes = {path: source.landmarks.points for path, source in sources.items()}

        def delineate_photo(path: Path) -> FloatArray:
            return delineate_file(models, path, common_scheme)[0].points

        remaining_paths = [path for path in photo_paths if path not in sources]
        for path, outcome in map_delineation(models, remaining_paths, delineate_photo, progress):
            if isinstance(outcome, FaceAgeError):
                raise outcome
            shapes[path] = outcome
        return FaceSet(
            photo_paths,
            common_scheme,
            np.array([shapes[path] for path in photo_paths]),
            np.array([image_sizes[path] for path in photo_paths]),
        )

    def load_face(self, index: int) -> DelineatedImage:
        return DelineatedImage(read_photo(self.photo_paths[index]).image, self.shapes[index])

    def compute_mean_shape(self) -> tuple[FloatArray, ImageSize]:
        """Return the Procrustes mean (N, 2) in an image of the median photo's size, and that size."""
        areas = self.image_sizes.prod(axis=1)
        size = self.image_sizes[np.argsort(areas)[len(areas) // 2]]
        scales = np.sqrt(size.prod() / areas)[:, None, None]
        centred = (self.shapes - (self.image_sizes[:, None] - 1) / 2) * scales + (size - 1) / 2
        return align_generalised_procrustes(centred)[1], (int(size[0]), int(size[1]))

    def compute_average_face(self, progress: Progress = ignore_progress) -> DelineatedImage:
        def load_with_progress(index: int) -> DelineatedImage:
            progress(index / len(self.photo_paths), f"Averaging {self.photo_paths[index].name}")
            return self.load_face(index)

        return average_faces(map(load_with_progress, range(len(self.photo_paths))), *self.compute_mean_shape())


def apply_prototype_transform(
    scheme: LandmarkScheme,
    face: DelineatedImage,
    start: DelineatedImage,
    end: DelineatedImage,
    shape_weight: float,
    colour_weight: float,
) -> DelineatedImage:
    """Add the weighted difference `end` - `start` to `face`. Colour is limited to the skin if `scheme` bounds it."""
    skin_mask = ~np.isin(np.arange(len(scheme)), NON_FACE_INDICES) if scheme.name in ("frl189", "pl179") else None
    return transform_face(face, start, end, shape_weight, colour_weight, skin_mask)


def save_image_and_sidecar(path: Path, face: DelineatedImage, scheme: LandmarkScheme) -> list[str]:
    """Write the image and its .tem sidecar, and return warnings for the user."""
    write_image(path, face.image)
    landmarks = Landmarks(scheme, face.points, ~np.isnan(face.points[:, 0]))
    return save_landmarks(path.with_suffix(".tem"), landmarks, face.size, path)


def list_source_paths(photo_paths: Sequence[Path]) -> list[Path]:
    """List the photos and their sidecars, which no output may overwrite."""
    return [
        *photo_paths,
        *(photo_path.with_suffix(".tem") for photo_path in photo_paths),
        *(sidecar_path for photo_path in photo_paths for sidecar_path in list_sidecars(photo_path)),
    ]


def check_sidecar_is_unshared(image_path: Path) -> None:
    """Raise `FaceAgeError` if a new .tem for `image_path` would apply to another photo, or compete with a sidecar."""
    if image_path.with_suffix(".tem").is_file():  # the output policy decides
        return
    suffixes = [spelling for suffix in PHOTO_SUFFIXES for spelling in list_suffix_spellings(suffix[1:])]
    photo_paths = [image_path.with_suffix(suffix) for suffix in suffixes if suffix.lower() != image_path.suffix.lower()]
    if other_paths := [*list_sidecars(image_path), *filter(Path.is_file, photo_paths)]:
        raise FaceAgeError(
            f"{image_path}: its landmark file would be confused with {other_paths[0].name}; choose another name"
        )


def create_image_outputs(path: Path, photo_paths: Sequence[Path]) -> OutputSet:
    """Classify the files that `save_image_and_sidecar` writes. Raise `FaceAgeError` if `path` is not an image's."""
    if path.suffix.lower() not in OUTPUT_IMAGE_SUFFIXES:
        raise FaceAgeError(f"{path}: the result is an image; end its name in {' or '.join(OUTPUT_IMAGE_SUFFIXES[:2])}")
    check_sidecar_is_unshared(path)
    return OutputSet(
        replaceable=[path], generated=[path.with_suffix(".tem")], input_paths=list_source_paths(photo_paths)
    )
