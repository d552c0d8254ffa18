from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest

from faceage_gui import Face, FaceAgeError
from faceage_gui.core.editing.plan import Change, Expression, KnownDistance, Plan, Planning, Stroke
from support import faces

INVALID_CALLS = {
    "aged": [("70",), (True,), ([70],), (10**400,), (1j,), (nan,)],
    "turned": [("left",), (nan,), (None, [1])],
    "picture": [(5,), (0.5,), ("0",), (None, -3), (None, 0), (None, nan), (None, inf), (None, "big")],
    "edited": [(None,), ("nose.hump",), ({1: 2},), ({"nose.hump": "2"},), ({"nose.hump": nan},)],
    "save": [(None,), (5,), ("",), ("a\0.png",), ("a.png", 5)],
    "save_strip": [(None,), ("a.obj",), ("a.png", None)],
    "open": [(None,), ("a.jpg", 5), (["a.jpg"],)],
    "planned": [
        (None,),
        (Planning(plans=()),),
        (Planning(plans=Plan()),),
        (Planning(active=3),),
        (Planning(person=5),),
        (Planning(expression=Expression(smile=nan)),),
        (Planning(known=KnownDistance("pupil_distance", "61")),),
        (Planning((Plan(changes=(Change("nose", 1),)),)),),
        (Planning((Plan(changes=(Change("brow.lift", 1, "up"),)),)),),
        (Planning((Plan(strokes=(Stroke("pull", np.array([10**6]), np.zeros((1, 3))),)),)),),
    ],
}


@pytest.fixture(scope="module")
def face():
    return faces.create_sample_face()


@pytest.mark.parametrize(
    ("name", "arguments"), [(name, call) for name, calls in INVALID_CALLS.items() for call in calls]
)
def test_face_method_refuses_invalid_argument(face, name, arguments):
    with pytest.raises(FaceAgeError):
        getattr(face, name)(*arguments)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"colour": 1}, "'colour'; expected one of"),
        ({"target": 5}, "'target'; expected one of"),
        ({"skin": None}, "expected a number"),
        ({"variant": 1.5}, "expected an integer"),
        ({"method": ["pls"]}, "expected a str"),
        ({"model": "missing.model"}, "is not there"),
        ({"method": "pls", "grey": 0, "variant": 2}, "grey and variant do not apply to the method pls"),
    ],
)
def test_aged_refuses_invalid_setting(face, settings, message):
    with pytest.raises(FaceAgeError, match=message):
        face.aged(70, **settings)


def test_aged_checks_settings_against_earlier_method(face):
    with pytest.raises(FaceAgeError, match="grey does not apply"):
        face.aged(70, method="pls", sex="f").aged(60, grey=0)


def test_numpy_scalars_and_lists_are_accepted_and_saved(face, tmp_path):
    planning = Planning([Plan(changes=[Change("nose.hump", np.float32(-2))])], active=np.int64(0))
    changed = face.aged(np.int64(70), skin=Fraction(1, 2), variant=np.uint8(2)).turned(np.array(5.0)).planned(planning)
    changed.edited({"chin.projection": np.float32(3)}).save(tmp_path / "a.faceage")
    visit = Face.open(tmp_path / "a.faceage").state
    assert (visit.age.target, visit.age.skin, visit.age.variant, visit.pose.yaw) == (70, 0.5, 2, 5)
    assert [change.value for change in visit.edits.plan.changes] == [-2, 3]
    assert max(face.picture(np.int64(-1), longest=100.0).shape) == 100
