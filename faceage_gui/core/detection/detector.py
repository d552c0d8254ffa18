"""Detection of every face in a photo, with its 478-point face mesh and person mask."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.imaging.crop import OrientedCrop
from faceage_gui.core.inference.session import InferenceSession

_ANCHORS = (np.mgrid[:48, :48][::-1].reshape(2, -1).T + 0.5) * 4
_MEAN_KEYPOINTS = np.array([[-0.2, -0.22], [0.2, -0.22], [0, 0.02], [0, 0.22], [-0.45, -0.12], [0.45, -0.12]])
"""In box sides, from the box's centre."""
_MIRRORED_KEYPOINT_INDICES = [1, 0, 2, 3, 5, 4]

_SEARCH_SIDE_PX = 1536
_MIN_IMAGE_SIDE_PX = 16
_MIN_FACE_SIDE_PX = 8
_SEARCH_SCALES = (1.0, 1.5)
"""Sides of the whole-image search regions, relative to the image's longer side."""
_CLOSE_UP_SEARCH_SCALES = (2.2, 3.2)
"""For a face that fills the image. The detector is most accurate where a face is a fifth of the region's side."""
_TILE_DIVISIONS = (2, 4, 8)
_MIN_TILE_SIDE_PX = 128
_MAX_TILE_STRIDE_FRACTION = 0.7
_SMALL_FACE_FRACTION = 0.22
"""Of a search region's side. If no face is larger, there may be others too small to detect in that region."""

_MAX_LOGIT = 30
_MIN_SCORE = 0.4
_CONFIDENT_SCORE = 0.6
"""Above this, a box from a whole-image search is accepted without a face mesh, as profiles require."""

# The face-mesh network's presence logit is up to about 11 for an upside-down face, and about 25 for an upright one.
_UPRIGHT_PRESENCE_LOGIT = 15.0
_ROTATED_PRESENCE_MARGIN = 4
_MIN_TILE_PRESENCE_LOGIT = 2
_REJECTION_PRESENCE_LOGIT = -8

# In face-box sides.
_MERGE_DISTANCE = 0.4
_DUPLICATE_DISTANCE = 0.5
_MESH_CROP_SCALE = 1.5
_PERSON_CROP_SCALE = 2.8
_MAX_EAR_OFFSET = 0.3
_REDETECTION_SCALE = 4.5

_MIN_SIDE_VIEW_MESH_YAW_DEGREES = 40.0

_EYE_CROP_SCALE = 2.3
"""In eye widths."""


@dataclass(frozen=True)
class _Square:
    """A square of `side` pixels centred on (`x`, `y`), rotated clockwise by `angle` radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0


@dataclass(frozen=True, eq=False)
class _Candidate:
    box: _Square
    keypoints: FloatArray
    score: float
    points: FloatArray | None = None
    presence_logit: float = -np.inf

    @property
    def is_plausible(self) -> bool:
        return self.presence_logit > 0 or self.score > _CONFIDENT_SCORE

    @property
    def is_confident(self) -> bool:
        return self.presence_logit > _UPRIGHT_PRESENCE_LOGIT or self.score > _CONFIDENT_SCORE

    @property
    def is_side_view(self) -> bool:
        return self.presence_logit < _UPRIGHT_PRESENCE_LOGIT or not self.has_frontal_mesh

    @property
    def has_frontal_mesh(self) -> bool:
        if self.points is None:
            return False
        x, y, z = np.subtract(*self.points[face_mesh_indices.EAR_FRONTS])
        return bool(np.degrees(np.arctan2(abs(z), np.hypot(x, y))) <= _MIN_SIDE_VIEW_MESH_YAW_DEGREES)

    def is_duplicate(self, other: _Candidate) -> bool:
        a, b = self.box, other.box
        return bool(np.hypot(a.x - b.x, a.y - b.y) < _DUPLICATE_DISTANCE * max(a.side, b.side))


class _ImageNetwork:
    """A LiteRT model whose input is one square RGB image, scaled to `input_min`..1."""

    def __init__(self, model_bytes: bytes, input_min: float = 0.0) -> None:
        self._session = InferenceSession.from_litert(model_bytes)
        self._input_min = input_min

    def make_crop(self, square: _Square, scale: float = 1.0, is_mirrored: bool = False) -> OrientedCrop:
        """Return the crop of `square`, enlarged by `scale`, at the network's input size."""
        input_size = self._session.input_shape[1]
        return OrientedCrop(square.x, square.y, scale * square.side, input_size, square.angle, is_mirrored)

    def run_image(self, image: Image) -> list[FloatArray]:
        batch = image[None].astype(np.float32) * ((1 - self._input_min) / 255) + self._input_min
        return [output[0] for output in self._session.run_batch(batch)]


class FaceDetector:
    """Runs MediaPipe's networks; `model_bytes` maps the stem of each model file to its contents."""

    def __init__(self, model_bytes: Mapping[str, bytes]) -> None:
        self._box_network = _ImageNetwork(model_bytes["face_detection_full_range_sparse"], input_min=-1.0)
        self._mesh_network = _ImageNetwork(model_bytes["face_landmark"])
        self._iris_network = _ImageNetwork(model_bytes["iris_landmark"])
        self._person_network = _ImageNetwork(model_bytes["selfie_segmentation"])

    def detect_faces(self, image: Image) -> list[Detection]:
        """Return the faces in `image`, largest first."""
        step = max(1, max(image.shape[:2]) // _SEARCH_SIDE_PX)
        height, width = image.shape[0] // step, image.shape[1] // step
        if min(height, width) < _MIN_IMAGE_SIDE_PX:
            return []
        downscaled = cv2.resize(image[: height * step, : width * step], (width, height), interpolation=cv2.INTER_AREA)
        image_side = max(height, width)

        def search_regions(regions: list[_Square], known_faces: list[_Candidate]) -> list[_Candidate]:
            candidates = [face for region in regions for face in self._detect_boxes(downscaled, region, step)]
            distinct_faces = _append_distinct(known_faces, sorted(candidates, key=lambda face: -face.score))
            return [self._add_face_mesh(image, face) for face in distinct_faces[len(known_faces) :]]

        def search_image(scale: float, quarter_turns: int = 0) -> list[_Candidate]:
            region = _Square((width - 1) / 2, (height - 1) / 2, scale * image_side, quarter_turns * np.pi / 2)
            return search_regions([region], [])

        faces: list[_Candidate] = []
        for scale in (*_SEARCH_SCALES, *_CLOSE_UP_SEARCH_SCALES):
            found = search_image(scale)
            if any(face.is_confident for face in found):
                found = [face for face in found if face.is_plausible]
            found = [self._redetect_side_view(image, downscaled, step, face) for face in found]
            found = [face for face in found if face.is_plausible]
            if any(face.is_confident for face in found):
                faces = found
                break
            faces = faces or found  # in a close-up profile, a doubtful face may be only its ear
        max_logit = max((face.presence_logit for face in faces), default=-np.inf)
        if max_logit < _UPRIGHT_PRESENCE_LOGIT or all(abs(face.box.angle) > np.pi / 4 for face in faces):
            # The photo may be rotated by a multiple of 90°, or the face may fill it.
            searches = [(scale, quarter_turns) for scale in _SEARCH_SCALES for quarter_turns in (1, 2, 3)]
            searches.append((_CLOSE_UP_SEARCH_SCALES[0], 0))
            min_logit = max(max_logit + _ROTATED_PRESENCE_MARGIN, _UPRIGHT_PRESENCE_LOGIT) if faces else 0
            candidates = [
                face for search in searches for face in search_image(*search) if face.presence_logit > min_logit
            ]
            faces = _append_distinct([], sorted(candidates, key=lambda face: -face.presence_logit) + faces)
        for division_count in _TILE_DIVISIONS:
            tile_side = image_side / division_count
            max_face_side = max((face.box.side / step for face in faces), default=0.0)
            if max_face_side > _SMALL_FACE_FRACTION * tile_side * 2 or tile_side < _MIN_TILE_SIDE_PX:
                break
            faces += [
                face
                for face in search_regions(_make_tiles(width, height, tile_side), faces)
                if face.presence_logit > _MIN_TILE_PRESENCE_LOGIT and face.score > _CONFIDENT_SCORE
            ]
        faces = _append_distinct([], sorted(faces, key=lambda face: -face.box.side))
        return [self._build_detection(image, face) for face in faces]

    def detect_face_in_box(self, image: Image, box: FloatArray) -> Detection:
        """Return the detection of the upright face that fills `box` (left, top, right, bottom) from brow to chin."""
        left, top, right, bottom = (float(edge) for edge in box)
        square = _Square((left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top))
        candidate = _Candidate(square, _MEAN_KEYPOINTS * square.side + (square.x, square.y), 1.0)
        return self._build_detection(image, self._add_face_mesh(image, candidate))

    def _redetect_side_view(self, image: Image, downscaled: Image, step: int, face: _Candidate) -> _Candidate:
        """Detect a side view again at the best scale, averaged with its mirror image: the fit needs its keypoints."""
        if not face.is_side_view:
            return face
        region = _Square(face.box.x / step, face.box.y / step, _REDETECTION_SCALE * face.box.side / step)
        matches = [
            match
            for is_mirrored in (False, True)
            if (
                match := next(
                    filter(face.is_duplicate, self._detect_boxes(downscaled, region, step, is_mirrored)), None
                )
            )
        ]
        if not matches:
            return face
        x, y, side = np.mean([(match.box.x, match.box.y, match.box.side) for match in matches], axis=0).tolist()
        keypoints = np.mean([match.keypoints for match in matches], axis=0)
        score = max(face.score, sum(match.score for match in matches) / 2)
        redetected = self._add_face_mesh(
            image, _Candidate(_Square(x, y, side, _compute_roll(keypoints)), keypoints, score)
        )
        has_better_mesh = face.presence_logit > max(redetected.presence_logit, _UPRIGHT_PRESENCE_LOGIT)
        if has_better_mesh or (face.is_plausible and not redetected.is_plausible):
            return replace(face, keypoints=keypoints, score=score)
        return redetected

    def _detect_boxes(
        self, downscaled: Image, region: _Square, step: int, is_mirrored: bool = False
    ) -> Iterator[_Candidate]:
        """Yield the faces in `region` of `downscaled`, in pixels of the photo, which is `step` times larger."""
        crop = self._box_network.make_crop(region, is_mirrored=is_mirrored)
        outputs, logits = self._box_network.run_image(crop.extract_image(downscaled, cv2.BORDER_CONSTANT))
        scores = 1 / (1 + np.exp(-np.clip(logits[:, 0], -_MAX_LOGIT, _MAX_LOGIT)))
        is_candidate = scores > _MIN_SCORE
        scores, outputs = scores[is_candidate], outputs[is_candidate].reshape(-1, 8, 2)
        sides = outputs[:, 1].max(axis=1) * crop.side / crop.size * step
        positions = (crop.map_outputs_to_photo(outputs + _ANCHORS[is_candidate, None]) + 0.5) * step - 0.5
        while scores.any():  # weighted non-maximum suppression
            best_index = scores.argmax()
            distances = np.linalg.norm(positions[:, 0] - positions[best_index, 0], axis=1)
            is_merged = distances <= _MERGE_DISTANCE * abs(sides[best_index])
            weights = scores * is_merged / (scores @ is_merged)
            mean_positions, side = np.tensordot(weights, positions, 1), float(weights @ sides)
            (x, y), keypoints = mean_positions[0], mean_positions[2:]
            keypoints = keypoints[_MIRRORED_KEYPOINT_INDICES] if is_mirrored else keypoints
            if side > _MIN_FACE_SIDE_PX:
                yield _Candidate(_Square(x, y, side, _compute_roll(keypoints)), keypoints, float(scores[best_index]))
            scores = scores * ~is_merged

    def _add_face_mesh(self, image: Image, face: _Candidate) -> _Candidate:
        """Return `face` with its 468 mesh points, or unchanged if the network rejects it."""
        box = face.box
        for _ in range(2):  # the network is trained on crops aligned to the mesh, as the second is
            crop = self._mesh_network.make_crop(box, _MESH_CROP_SCALE)
            outputs, logits = self._mesh_network.run_image(crop.extract_image(image))
            outputs, presence_logit = outputs.reshape(-1, 3), float(logits.item())
            if presence_logit < _REJECTION_PRESENCE_LOGIT:
                return face
            points = np.column_stack([crop.map_outputs_to_photo(outputs[:, :2]), outputs[:, 2] * crop.side / crop.size])
            box = _compute_bounding_square(points)
        return replace(face, box=box, points=points, presence_logit=presence_logit) if presence_logit > 0 else face

    def _build_detection(self, image: Image, face: _Candidate) -> Detection:
        box = face.box
        points = None if face.points is None else self._refine_eyes(image, face.points, box.angle)
        if points is not None and face.has_frontal_mesh and face.score <= _CONFIDENT_SCORE:
            # The keypoints of a sideways or covered face are unreliable, and would suggest a profile.
            face = replace(face, keypoints=points[face_mesh_indices.KEY_POINTS, :2])
        # The network expects an upright person with no black borders, and in a profile the head lies behind the face.
        upright_angle = round(box.angle / (np.pi / 2)) * np.pi / 2
        centre, max_offset = np.array([box.x, box.y]), _MAX_EAR_OFFSET * box.side
        x, y = centre + np.clip(face.keypoints[4:].mean(axis=0) - centre, -max_offset, max_offset)
        crop = self._person_network.make_crop(_Square(x, y, box.side, upright_angle), _PERSON_CROP_SCALE)
        crop_image = crop.extract_image(image)
        probabilities = self._person_network.run_image(crop_image)[0]
        probabilities = (probabilities + self._person_network.run_image(crop_image[:, ::-1])[0][:, ::-1]) / 2
        return Detection(
            box=np.tile(centre, 2) + np.repeat([-0.5, 0.5], 2) * box.side,
            keypoints=face.keypoints,
            score=face.score,
            points=points,
            person_mask=(probabilities[..., 0] * 255).round().astype(np.uint8),
            mask_to_photo=crop.to_photo_matrix,
        )

    def _refine_eyes(self, image: Image, mesh_points: FloatArray, angle: float) -> FloatArray:
        """Return `mesh_points` (468, 3) with refined eyelids and the ten iris points appended."""
        points = np.vstack([mesh_points, np.zeros((face_mesh_indices.POINT_COUNT - len(mesh_points), 3))])
        for eye_index, eyelid_indices in enumerate(face_mesh_indices.EYELIDS):
            outer_corner = mesh_points[face_mesh_indices.OUTER_EYE_CORNERS[eye_index]]
            inner_corner = mesh_points[face_mesh_indices.INNER_EYE_CORNERS[eye_index]]
            x, y, _ = (outer_corner + inner_corner) / 2
            eye_box = _Square(x, y, float(np.linalg.norm(outer_corner - inner_corner)), angle)
            # The network is trained on one eye, so the other is mirrored.
            crop = self._iris_network.make_crop(eye_box, _EYE_CROP_SCALE, is_mirrored=eye_index == 1)
            contour, iris = (
                output.reshape(-1, 3) for output in self._iris_network.run_image(crop.extract_image(image))
            )
            points[eyelid_indices, :2] = crop.map_outputs_to_photo(contour[: len(eyelid_indices), :2])
            iris_indices = [face_mesh_indices.PUPILS[eye_index], *face_mesh_indices.IRIS_CONTOURS[eye_index]]
            points[iris_indices, :2] = crop.map_outputs_to_photo(iris[:, :2])
            points[iris_indices, 2] = mesh_points[eyelid_indices, 2].mean()
        return points


def _compute_roll(keypoints: FloatArray) -> float:
    """Return the clockwise roll in radians. The eyes nearly coincide in a profile, so the mouth is used too."""
    y_axis = keypoints[3] - keypoints[:2].mean(axis=0)
    x_axis = 2 * (keypoints[1] - keypoints[0]) + (y_axis[1], -y_axis[0])
    return float(np.arctan2(x_axis[1], x_axis[0]))


def _compute_bounding_square(points: FloatArray) -> _Square:
    """Return the smallest square about the face mesh `points` that is aligned with the eye line."""
    x_axis = np.subtract(*points[face_mesh_indices.OUTER_EYE_CORNERS[::-1], :2])
    angle = float(np.arctan2(x_axis[1], x_axis[0]))
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    upright_points = points[:, :2] @ axes.T
    minimum, maximum = upright_points.min(axis=0), upright_points.max(axis=0)
    x, y = (minimum + maximum) / 2 @ axes
    return _Square(float(x), float(y), float((maximum - minimum).max()), angle)


def _make_tiles(width: int, height: int, side: float) -> list[_Square]:
    """Cover a `width` × `height` image with overlapping squares of `side` pixels."""

    def compute_centres(length: int) -> FloatArray:
        span = max(0.0, length - side)
        tile_count = 1 + int(np.ceil(span / (_MAX_TILE_STRIDE_FRACTION * side)))
        return length / 2 + np.linspace(-span / 2, span / 2, tile_count)

    return [_Square(x, y, side) for y in compute_centres(height) for x in compute_centres(width)]


def _append_distinct(faces: list[_Candidate], candidates: list[_Candidate]) -> list[_Candidate]:
    """Return `faces`, followed by each of `candidates` that duplicates no earlier entry."""
    faces = list(faces)
    for candidate in candidates:
        if not any(candidate.is_duplicate(face) for face in faces):
            faces.append(candidate)
    return faces
