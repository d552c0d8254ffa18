from faceage_gui.core.landmarks.correction import initialise_from_points
from faceage_gui.document.state import Workspace
from support import faces
from support.window import wait_until_idle


def test_photo_panel_adds_promotes_and_removes_photos(sample_window, tmp_path):
    session, panel = sample_window.session, sample_window.get_panel("Photo")

    def get_photo_names_and_view_count():
        wait_until_idle(sample_window)
        return [observation.photo.name for observation in session.visit.observations], len(session.evaluator.fit.views)

    panel.add_photos(
        [faces.write_blank_photo(tmp_path / "blank.png"), faces.write_mirrored_photo(tmp_path / "other.jpg")]
    )
    assert get_photo_names_and_view_count() == (["sample.jpg", "other.jpg", "blank.png"], 2)
    assert "No face found" in panel.photo_list.currentItem().text()
    panel.remove_button.click()
    assert get_photo_names_and_view_count() == (["sample.jpg", "other.jpg"], 2)
    panel.photo_list.setCurrentRow(1)
    panel.make_main_button.click()
    assert get_photo_names_and_view_count() == (["other.jpg", "sample.jpg"], 2)
    for _ in range(3):
        session.undo_step()
    assert get_photo_names_and_view_count() == (["sample.jpg"], 1)


def test_photo_without_face_opens_in_delineate_and_fits_from_manual_points(window, sample_visit, tmp_path):
    session = window.session
    session.request_open([faces.write_blank_photo(tmp_path / "blank.png")])
    wait_until_idle(window)
    assert (window.shell.sidebar.current_panel_name, session.evaluator, window.get_panel("Age").isEnabled()) == (
        "Landmarks",
        None,
        False,
    )
    assert window.menus.workspace_actions[Workspace.DELINEATE].isChecked()
    sample_landmarks = sample_visit.selected_observation.landmarks
    clicks = list(sample_landmarks.scheme.guided_indices)
    session.commit_visit(
        "Place",
        session.visit.replace_landmarks(
            initialise_from_points(sample_landmarks.scheme, clicks, sample_landmarks.points[clicks] / 4)
        ),
    )
    wait_until_idle(window)
    assert abs(session.evaluator.pose.yaw) < 15
    assert window.get_panel("Age").isEnabled()
    session.undo_step()
    wait_until_idle(window)
    assert session.evaluator is None


def test_poor_fit_shows_warnings(window, tmp_path):
    window.session.request_open([faces.save_image(faces.load_sample_image().reduce(9), tmp_path / "tiny.png")])
    wait_until_idle(window)
    assert window.shell.banner.isVisible()
    window.shell.show_panel("Fit")
    wait_until_idle(window)
    assert (
        window.get_panel("Fit").warning_note.text()
        == "\n\n".join(window.session.visit.reconstruction.fit.warning_messages)
        != ""
    )
