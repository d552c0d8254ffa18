"""The banner's causes, and the outlines of the warnings' regions."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor, QTextDocumentFragment
from PySide6.QtTest import QTest

from faceage_gui.core.fitting.fit_warning import FitWarning, WarningCause
from faceage_gui.ui.views.image_view import OUTLINE_COLOUR
from faceage_gui.ui.warning_banner import CAUSE_LABELS
from support.window import LEFT_BUTTON, grab_widget, wait_until_idle

REGION = (300, 500, 500, 650)


def is_region_outlined(view):
    x, y = view.map_to_widget(np.array([REGION[0], 575]) - 0.5).round().astype(int)
    return QColor(OUTLINE_COLOUR).getRgb()[:3] in map(tuple, grab_widget(view)[y, x - 1 : x + 2].tolist())


@pytest.fixture
def warned_visit(sample_visit):
    """The sample twice, with a warning about the second photo and one from a version 1 project."""
    observation, reconstruction = sample_visit.observations[0], sample_visit.reconstruction
    warnings = (
        FitWarning(WarningCause.COVERED, "Photo 2: Part of the face is covered.", 1, REGION),
        FitWarning(WarningCause.UNSPECIFIED, "Stored <i>text</i>"),
    )
    fit = replace(reconstruction.fit, views=reconstruction.fit.views * 2, warnings=warnings)
    return replace(
        sample_visit,
        observations=(observation, replace(observation, photo=replace(observation.photo, id="second"))),
        reconstruction=replace(reconstruction, fit=fit, mattes=reconstruction.mattes * 2),
    )


def test_every_cause_has_label():
    assert set(CAUSE_LABELS) == set(WarningCause)


def test_click_on_warning_selects_its_photo_and_dismissal_keeps_outline_only_in_fit_view(window, warned_visit):
    window.session.open_visit(warned_visit)
    wait_until_idle(window)
    banner, views = window.shell.banner, window.shell.photo_pane.views
    text = QTextDocumentFragment.fromHtml(banner.note.text()).toPlainText()
    assert "Covered – Photo 2: Part of the face is covered." in text
    assert "Stored <i>text</i>" in text
    assert not is_region_outlined(views["Result"])

    QTest.mouseClick(banner.note, LEFT_BUTTON, pos=QPoint(100, 16))
    wait_until_idle(window)
    assert (window.session.visit.selected_index, window.shell.photo_pane.current_view_name) == (1, "Fit")
    photo_views = views["Fit"].photo_view, views["Result"], views["Landmarks"], views["Masks"]
    assert [is_region_outlined(view) for view in photo_views] == [True] * 4

    banner.dismiss_button.click()
    window.session.select_photo(0)
    window.session.select_photo(1)
    wait_until_idle(window)
    assert not banner.isVisible()
    assert [is_region_outlined(view) for view in photo_views] == [True, False, False, False]
    assert window.session.document.undo_label is None
