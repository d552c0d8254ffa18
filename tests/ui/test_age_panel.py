import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from faceage_gui.ui import dialogs
from faceage_gui.ui.ageing.rating_dialog import RatingDialog
from faceage_gui.workflows.ratings import read_ratings
from support.cohorts import write_manifest
from support.faces import write_blank_photo
from support.window import compute_mean_difference, drag_slider, find_slider, grab_widget, wait_until_idle


def show_age_panel(window):
    window.shell.show_panel("Age")
    wait_until_idle(window)
    return window.get_panel("Age")


def test_age_controls_update_settings_plot_and_methods_view(sample_window):
    panel, session = show_age_panel(sample_window), sample_window.session
    assert (
        panel.target_slider.get_value()
        == panel.present_slider.get_value()
        == session.visit.reconstruction.age_estimate.age
    )
    panel.trajectory_plot.parent().parent().header.click()
    wait_until_idle(sample_window)
    plot = grab_widget(panel.trajectory_plot)
    drag_slider(panel.target_slider, 75)
    drag_slider(find_slider(panel, "Grey"), 50)
    panel.method_choice.select_value("pls")
    wait_until_idle(sample_window)
    age = session.visit.age
    assert (round(age.target / 5), round(age.grey, 1), age.method) == (15, 0.5, "pls")
    assert "prototypes stand in" in panel.coverage_warning.text()
    assert compute_mean_difference(plot, grab_widget(panel.trajectory_plot)) > 0

    sample_window.shell.show_view("Methods")
    wait_until_idle(sample_window)
    assert np.ptp(grab_widget(panel.methods_view)) > 200
    panel.reset_button.click()
    assert session.visit.age.target is None
    session.undo_step()
    assert session.visit.age == age


def test_training_dialog_loads_trained_model(sample_window, tmp_path, monkeypatch):
    panel, manifest = show_age_panel(sample_window), write_manifest(tmp_path, "gone.jpg,1,7\n")
    monkeypatch.setattr(dialogs, "ask_open_paths", lambda *_: [manifest])
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: tmp_path / "mine.model")
    panel.show_training_dialog()
    panel.training_dialog.start_button.click()
    wait_until_idle(sample_window)
    assert sample_window.session.visit.age.model == str(tmp_path / "mine.model")
    assert "gone.jpg" in panel.training_dialog.failure_list.item(0).text()
    assert panel.training_dialog.start_button.isEnabled()
    panel.load_model(manifest)
    wait_until_idle(sample_window)
    assert "people.csv" in sample_window.error_messages[-1]
    assert sample_window.session.visit.age.model == str(tmp_path / "mine.model")


def test_rating_dialog_saves_each_rating_and_resumes(window, tmp_path, monkeypatch):
    for name in "ab":
        write_blank_photo(tmp_path / f"{name}.png")
    (tmp_path / "stimuli.csv").write_text("file,group,age\na.png,pls,20\nb.png,adult,21\n")
    monkeypatch.setattr(dialogs, "ask_open_paths", lambda *_: [tmp_path / "stimuli.csv"])

    def run_rating_session(*unsaved_changes_dialog):
        next(action for action in window.shell.actions() if action.text() == "Rate ages…").trigger()
        wait_until_idle(window)
        dialog = window.findChild(RatingDialog)
        for answer in unsaved_changes_dialog:
            QTest.keyClicks(dialog.answer_edit, answer)
            QTest.keyClick(dialog.answer_edit, Qt.Key.Key_Return)
        row_count = dialog.summary_table.rowCount()
        dialog.close()
        return row_count

    assert run_rating_session("ann", "", "18") == 0
    assert run_rating_session("ann", "25") == 2
    ratings = read_ratings(tmp_path / "ratings.csv")
    assert [rating.perceived_age for rating in ratings] == [18, 25]
    assert {rating.stimulus.file_name for rating in ratings} == {"a.png", "b.png"}
