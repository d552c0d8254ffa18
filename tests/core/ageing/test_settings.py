import pytest

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.errors import FaceAgeError


@pytest.mark.parametrize(
    "fields",
    [{"target": 0}, {"present": 91}, {"target": float("nan")}, {"sex": "x"}, {"method": "gan"}, {"variant": 9}],
)
def test_age_settings_reject_invalid_values(fields):
    with pytest.raises(FaceAgeError, match="must be"):
        AgeSettings(**fields)
