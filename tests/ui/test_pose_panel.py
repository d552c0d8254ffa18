from dataclasses import astuple, replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.render.draw import composite_on_background, draw_head
from faceage_gui.io.images import write_image
from support.window import wait_until_idle


@pytest.fixture
def panel(sample_window, qtbot):
    sample_window.shell.show_panel("Pose")
    panel = sample_window.get_panel("Pose")
    panel.model_section.header.click()
    qtbot.waitUntil(lambda: panel.trainer.head_pose is not None, timeout=120_000)
    return panel


def test_pose_panel_follows_sliders_and_retrains_after_ageing(sample_window, panel, qtbot):
    session = panel.session
    assert panel.trainer.head_pose.model.texture is None, "the quick shape half should arrive first"
    assert len(session.viewport_model.overlays["pose", False].points) == 20
    wait_until_idle(sample_window)
    first, view, weights = (
        panel.trainer.head_pose,
        panel.synthesis_view.grab().toImage(),
        panel.weights_view.grab().toImage(),
    )
    assert first.model.texture is not None
    assert "PPLS reads the photo" in panel.estimate_note.text()

    panel.sliders["yaw"].spin_box.setValue(55)
    wait_until_idle(sample_window)
    assert panel.trainer.head_pose is first, "turning must not relearn"
    assert len(session.viewport_model.overlays["pose hidden", False].points) > 0
    assert panel.synthesis_view.grab().toImage() != view
    assert panel.weights_view.grab().toImage() != weights
    assert not panel.range_warning.text()
    panel.sliders["yaw"].spin_box.setValue(80)
    wait_until_idle(sample_window)
    assert "Past the ±60°" in panel.range_warning.text()

    session.commit_visit("Age", replace(session.visit, age=replace(session.visit.age, target=5)))
    qtbot.waitUntil(lambda: panel.trainer.head_pose is not first, timeout=120_000)
    assert np.abs(panel.trainer.head_pose.renderer.landmarks - first.renderer.landmarks).max() > 3
    sample_window.shell.show_panel("Fit")
    assert not {"pose", "pose hidden"} & {name for name, _ in session.viewport_model.overlays}


def test_pose_buttons_and_weights_view_update_sliders(sample_window, panel, qtbot, tmp_path):
    session = panel.session
    panel.model_section.header.setChecked(False)

    def get_slider_values():
        return [slider.get_value() for slider in panel.sliders.values()]

    session.preview_visit(replace(session.visit, pose=Pose(-31, 12, 4)))
    assert get_slider_values() == [-31, 12, 4]
    qtbot.mouseClick(
        panel.weights_view, Qt.MouseButton.LeftButton, pos=QPoint(panel.weights_view.width() * 3 // 4, 100)
    )
    assert get_slider_values()[0] > 20 > -20 > get_slider_values()[1]
    panel.frontal_button.click()
    assert session.visit.pose == Pose()
    panel.reset_button.click()
    assert session.visit.pose is None

    evaluator, size = session.evaluator, (400, 400)
    other = draw_head(
        evaluator.edited_vertices, evaluator.mesh, Camera.from_framing(size, Pose(25, -10, 12)), size, evaluator.texture
    )
    write_image(tmp_path / "other.png", composite_on_background(other, (200, 200, 200)))
    panel.match_photo_pose(tmp_path / "other.png")
    wait_until_idle(sample_window)
    assert astuple(session.visit.pose) == pytest.approx((25, -10, 12), abs=5)
    assert get_slider_values() == pytest.approx(astuple(session.visit.pose), abs=0.5)
    session.undo_step()
    assert session.visit.pose is None
