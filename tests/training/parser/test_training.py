import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")
pytest.importorskip("timm", reason="needs the train extra")
pytest.importorskip("onnx", reason="needs the train extra")

from faceage_gui.core.parsing.classes import FaceClass  # noqa: E402
from faceage_gui.core.parsing.crop import compute_crop, normalise_image  # noqa: E402
from faceage_gui.training.parser.dataset import CLASSES, RGB, Dataset  # noqa: E402
from faceage_gui.training.parser.degradation import degrade_images  # noqa: E402
from faceage_gui.training.parser.export import export_onnx  # noqa: E402
from faceage_gui.training.parser.networks import Student  # noqa: E402
from faceage_gui.training.parser.random_fields import compute_input_coordinates  # noqa: E402
from faceage_gui.training.parser.samples import Sample  # noqa: E402
from faceage_gui.training.parser.scenes import compose_scenes  # noqa: E402


@pytest.fixture
def sample():
    torch.manual_seed(0)
    image = cv2.resize(np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8), (260, 300))
    labels = np.zeros((300, 260), np.uint8)
    labels[40:90, 70:190], labels[90:200, 80:180], labels[200:] = FaceClass.HEADWEAR, FaceClass.SKIN, FaceClass.CLOTHES
    keypoints = np.array([[110.0, 120], [150, 120], [130, 145], [130, 170], [80, 140], [180, 140]])
    return Sample("sfhq/0", image, labels, np.array([70.0, 80, 190, 200]), keypoints, is_validation=False)


def test_render_layers_matches_the_inference_crop(sample):
    layers, coverage = Dataset([sample]).render_layers(torch.tensor([0]), compute_input_coordinates())
    expected = compute_crop(sample.image.shape, sample.box, sample.keypoints).extract_input(sample.image)
    assert np.abs((normalise_image(layers[:, RGB] * 255) * coverage).numpy() - expected).mean() < 0.02


def test_compose_scenes_keeps_colours_and_class_fractions_in_range(sample):
    layers, _ = compose_scenes(Dataset([sample]), 10)
    images = degrade_images(layers[:, RGB])
    assert images.min() >= 0 and images.max() <= 1
    assert torch.allclose(layers[:, CLASSES].sum(1), torch.ones(()), atol=1e-3)


def test_export_onnx_matches_the_student_in_opencv():
    torch.manual_seed(0)
    student, images = Student().eval().requires_grad_(False), torch.randn(1, 3, 64, 96)
    network = cv2.dnn.readNetFromONNX(np.frombuffer(export_onnx(student), np.uint8))
    network.setInput(images.numpy())
    assert np.allclose(network.forward(), student(images).numpy(), atol=1e-3)
