import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtGui import QFontDatabase

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.report.content import DISCLAIMER
from support import faces
from support.reports import extract_page_texts, render_page

MARKUP = ['<b>Zoë</b> &amp; <img src="x.png">', "</table><!-- **Ξένια** %s {0} \\n", "Пациентка №7"]


def create_planned_face(person="", notes=""):
    face = faces.create_sample_face().edited({"nose.hump": -3, "chin.projection": 6, "brow.lift.left": 2})
    edits = face.state.edits
    return face.planned(
        replace(edits.replace_active_plan(replace(edits.plan.set_step_enabled(2, False), notes=notes)), person=person)
    )


def test_write_report_without_display_keeps_user_text_and_long_notes(tmp_path):
    notes = [*MARKUP[1:], "", *(f"Line {number} of the notes." for number in range(80))]
    face, project, report = create_planned_face(MARKUP[0], "\n".join(notes)), tmp_path / "a.faceage", tmp_path / "a.pdf"
    face.save(project)
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and "QT_" not in name}
    subprocess.run([sys.executable, "-m", "faceage_gui", "edit", project, "-o", report], env=environment, check=True)

    pages = extract_page_texts(report)
    text = " ".join(" ".join(pages).split())
    assert all(DISCLAIMER in " ".join(page.split()) for page in pages)
    assert [line for line in (MARKUP[0], *notes) if line not in text] == []
    assert "Nose: hump ≈ −3.0 mm" in text
    assert "Brow lift" not in text
    angle = next(reading for reading in face.measures() if reading.name == "nasomental_angle")
    assert (
        f"Nasomental angle † {angle.format_value(angle.before)} {angle.format_value(angle.after)} {angle.change_text}"
        in text
    )
    views = render_page(report, 1 + next(i for i, page in enumerate(pages) if "Standard views" in page)).astype(int)
    assert np.mean(views[..., 0] - views[..., 2] > 25) > 0.1


def test_write_report_renders_cjk_text(qapp, tmp_path):
    if not QFontDatabase.families(QFontDatabase.WritingSystem.Korean):
        pytest.skip("needs a CJK font")
    create_planned_face("山田 さくら", "김민준").save(tmp_path / "a.pdf")
    text = "".join(extract_page_texts(tmp_path / "a.pdf")[0].split())
    assert "山田さくら" in text
    assert "김민준" in text


def test_write_report_rejects_character_without_glyph(qapp, tmp_path):
    with pytest.raises(FaceAgeError, match="no installed font has \U00030001"):
        create_planned_face("A\U00030001").save(tmp_path / "a.pdf")
    assert not list(tmp_path.iterdir())
