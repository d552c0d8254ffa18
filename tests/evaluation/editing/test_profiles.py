import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.evaluation.editing.profiles import score_profiles


def test_score_profiles_three_view_fit_matches_scan_angles(shared_data):
    scans = score_profiles(shared_data / "scans")
    assert len(scans) == 3
    for rows in scans.values():
        assert rows["front and profiles"] == pytest.approx(rows["scan"], abs=4)


def test_score_profiles_rejects_directory_without_scans(tmp_path):
    with pytest.raises(FaceAgeError, match="holds no scans"):
        score_profiles(tmp_path)
