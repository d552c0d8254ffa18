import cv2
import numpy as np

from faceage_gui.core.imaging.filters import blur_gaussian
from faceage_gui.io.images import read_photo
from faceage_gui.training.sample import compute_sharp_average


def test_compute_sharp_average_preserves_detail_and_rejects_outlier():
    rng = np.random.default_rng(0)
    faces = [rng.normal(128, 6, (96, 96, 1)).repeat(3, axis=2).astype(np.uint8) for _ in range(6)]
    faces[0][30:60, 30:60] = 0
    average = compute_sharp_average(faces, np.zeros((96, 96), np.float32))
    assert abs(average[35:55, 35:55].mean() - 128) < 3
    assert (average - blur_gaussian(average, 3)).std() > 4.5


def test_train_sample_reproduces_bundled_portrait(faceage, shared_data, sample_path, tmp_path):
    assert faceage("train", "sample", shared_data, "-o", tmp_path / "sample.png").exit_code == 0
    assert cv2.absdiff(read_photo(tmp_path / "sample.png").image, read_photo(sample_path).image).mean() < 2
