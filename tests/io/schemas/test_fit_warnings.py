import pytest

from faceage_gui.core.fitting.fit_warning import FitWarning, WarningCause
from faceage_gui.io.schemas.conversion import create_converter
from faceage_gui.io.schemas.project import FORMAT
from faceage_gui.io.schemas.reconstruction import WarningRecord, decode_warning, encode_warning


def decode_content(content):
    return decode_warning(create_converter().structure(content, WarningRecord))


def test_warning_keeps_cause_and_location():
    warning = FitWarning(WarningCause.COVERED, "Photo 2: covered", 1, (10, 20, 30, 40))
    assert decode_warning(encode_warning(warning)) == warning


def test_version_1_message_is_migrated_without_location():
    content = {"photos": [], "edits": {"plans": []}, "head": {"fit": {"warnings": ["The face seems covered."]}}}
    (migrated,) = FORMAT.migrations[0](content)["head"]["fit"]["warnings"]
    assert decode_content(migrated) == FitWarning(WarningCause.UNSPECIFIED, "The face seems covered.")


@pytest.mark.parametrize("fault", [{"cause": "other"}, {"region": [1, 2, 3]}])
def test_invalid_warning_is_refused(fault):
    with pytest.raises(ValueError, match=r"WarningCause|values to unpack"):
        decode_content({"cause": "covered", "message": "", "view": 0, "region": None} | fault)
