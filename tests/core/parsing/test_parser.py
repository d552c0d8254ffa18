import numpy as np
import pytest

from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.parser import FaceParsing
from faceage_gui.io.images import read_photo
from faceage_gui.models.bundled import load_face_detector, load_face_parser


@pytest.fixture(scope="module")
def parser():
    return load_face_parser()


@pytest.fixture(scope="module")
def image(sample_path):
    return read_photo(sample_path).image


@pytest.fixture(scope="module")
def face(image):
    return load_face_detector().detect_faces(image)[0]


def compute_labels(parser, image, face, margin_steps=0):
    return parser.parse_face(image, face.box, face.keypoints, margin_steps).compute_labels(image.shape)


def test_parse_face_labels_skin_hair_and_background(parser, image, face):
    parsing = parser.parse_face(image, face.box, face.keypoints)
    labels = parsing.compute_labels(image.shape)
    left, top, right, bottom = face.box.astype(int)
    nose_x, nose_y = face.keypoints[2].astype(int)
    assert np.allclose(parsing.probabilities.sum(axis=2), 1, atol=1e-5)
    assert labels[nose_y, nose_x] == FaceClass.SKIN
    assert labels[top - (bottom - top) // 6, (left + right) // 2] == FaceClass.HAIR
    assert labels[top, parsing.bounds[0] + 5] == FaceClass.BACKGROUND
    assert np.isin(labels, (FaceClass.HEADWEAR, FaceClass.EYEWEAR)).mean() < 0.001
    assert not parsing.is_truncated


@pytest.mark.parametrize("colour", [(0, 0, 0), (128, 128, 128), (40, 90, 200)])
def test_parse_face_labels_a_patch_on_the_face_as_clothes(parser, image, face, colour):
    left, _, right, bottom = face.box.astype(int)
    patch = np.s_[int(face.keypoints[2, 1]) : bottom, left:right]
    covered = image.copy()
    covered[patch] = colour
    assert (compute_labels(parser, covered, face)[patch] == FaceClass.CLOTHES).mean() > 0.9


def test_parse_face_gives_the_same_labels_for_a_rotated_photo(parser, image, face):
    def rotate_points(points):
        return np.column_stack([points[:, 1], image.shape[1] - 1 - points[:, 0]])

    rotated = np.ascontiguousarray(np.rot90(image))
    box = np.sort(rotate_points(face.box.reshape(2, 2)), axis=0).ravel()
    labels = parser.parse_face(rotated, box, rotate_points(face.keypoints)).compute_labels(rotated.shape)
    assert (np.rot90(labels, -1) == compute_labels(parser, image, face)).mean() > 0.99


def test_parse_face_gives_the_same_labels_with_a_margin(parser, image, face):
    left, top, right, bottom = parser.parse_face(image, face.box, face.keypoints).bounds
    is_equal = compute_labels(parser, image, face, margin_steps=1) == compute_labels(parser, image, face)
    assert is_equal[top:bottom, left:right].mean() > 0.97


def test_to_photo_maps_the_corners_of_probabilities_to_bounds():
    parsing = FaceParsing(np.zeros((10, 20, len(FaceClass)), np.float32), (4, 6, 64, 46), is_truncated=False)
    assert parsing.to_photo @ (-0.5, -0.5, 1) == pytest.approx((3.5, 5.5))
    assert parsing.to_photo @ (19.5, 9.5, 1) == pytest.approx((63.5, 45.5))
