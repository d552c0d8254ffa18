import numpy as np

from faceage_gui.core.parsing.classes import CLASS_COUNT, FaceClass
from faceage_gui.core.parsing.parser import FaceParsing
from faceage_gui.models.ageing_models import load_skin_model


def test_warp_to_frame_masks_forehead_by_parsing_and_not_by_colour():
    frame, image = load_skin_model().reference_frame, np.full((300, 300, 3), 180, np.uint8)
    image[:90] = 10

    def compute_visibility(face_class):
        probabilities = np.eye(CLASS_COUNT, dtype=np.float32)[np.full((30, 30), face_class)]
        parsing = FaceParsing(probabilities, (0, 0, 300, 300), is_truncated=False)
        return frame.warp_to_frame(image, frame.mean_points + 50, parsing)[..., 3] > 0

    assert np.array_equal(compute_visibility(FaceClass.SKIN), frame.face_mask)
    occluded_visibility = compute_visibility(FaceClass.HEADWEAR)
    assert not occluded_visibility[:40].any()
    assert occluded_visibility[70:170, 60:116].all()
