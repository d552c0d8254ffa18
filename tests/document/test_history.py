from dataclasses import replace

from faceage_gui.core.geometry.camera import Pose
from faceage_gui.document.history import MAX_RECONSTRUCTION_COUNT, MAX_UNDO_STEP_COUNT, Document
from faceage_gui.document.state import FaceObservation, Project, Subject, Visit, Workspace

START = Visit((FaceObservation(object()), FaceObservation(object())))


def commit_visit(document, label, visit):
    document.commit_step(label, document.project.replace_visit(visit))


def set_yaw(yaw, visit=START):
    return replace(visit, pose=Pose(yaw))


def test_previews_then_commit_make_one_undo_step():
    document = Document(Project.from_visit(START))
    for yaw in range(5):
        document.set_preview(document.project.replace_visit(set_yaw(yaw)))
    assert document.visit.pose.yaw == 4
    assert not document.is_modified
    commit_visit(document, "Yaw", set_yaw(5))
    assert (document.undo_label, document.is_modified) == ("Yaw", True)
    document.undo_step()
    assert (document.visit, document.undo_label, document.redo_label) == (START, None, "Yaw")
    assert not document.is_modified


def test_commit_after_undo_clears_redo_and_marks_modified():
    document = Document(Project.from_visit(START))
    commit_visit(document, "Yaw", set_yaw(1))
    document.saved_step = document.current_step
    document.undo_step()
    commit_visit(document, "Yaw", set_yaw(2))
    document.redo_step()
    assert document.visit.pose.yaw == 2
    assert document.is_modified


def test_the_oldest_steps_are_dropped():
    document = Document(Project.from_visit(START))
    for yaw in range(MAX_UNDO_STEP_COUNT + 10):
        commit_visit(document, "Yaw", set_yaw(yaw))
    while document.undo_label:
        document.undo_step()
    assert document.visit.pose.yaw == 10


def test_apply_fit_updates_only_steps_with_the_requested_observations():
    document = Document(Project.from_visit(START))
    requested = START.replace_landmarks(object())
    commit_visit(document, "Move", requested)
    commit_visit(document, "Yaw", set_yaw(9, requested))
    commit_visit(document, "Move", document.visit.replace_landmarks(object()))
    head = object()
    document.apply_fit(requested, replace(requested, reconstruction=head, is_stale=False))
    history = []
    for _ in range(4):
        history.append((document.visit.reconstruction is head, document.visit.is_stale, document.visit.pose))
        document.undo_step()
    assert history == [(False, True, Pose(9)), (True, False, Pose(9)), (True, False, None), (False, False, None)]


def test_apply_fit_evicts_reconstructions_of_distant_steps():
    opened = replace(START, reconstruction=object())
    document = Document(Project.from_visit(opened))
    for _ in range(50):
        commit_visit(document, "Move", requested := document.visit.replace_landmarks(object()))
        document.apply_fit(requested, replace(requested, reconstruction=object(), is_stale=False))
    visits = []
    while document.undo_label:
        visits.append(document.visit)
        document.undo_step()
    assert [visit.is_stale for visit in visits] == [False] * MAX_RECONSTRUCTION_COUNT + [True] * (
        50 - MAX_RECONSTRUCTION_COUNT
    )
    assert sum(visit.reconstruction is not None for visit in visits) == MAX_RECONSTRUCTION_COUNT
    assert document.visit is opened


def test_select_observation_is_not_an_undo_step():
    document = Document(Project.from_visit(START))
    document.select_observation(1)
    assert (document.visit.selected_index, document.is_modified, document.undo_label) == (1, False, None)


def test_apply_fit_updates_the_requested_visit_after_another_is_selected():
    requested, other = START.replace_landmarks(object()), Visit(START.observations, is_stale=True)
    document = Document(Project.from_visit(requested).add_subject(Subject((other,))))
    document.select_visit(other.id)
    fitted = replace(requested, reconstruction=object(), is_stale=False)
    document.apply_fit(requested, fitted)
    assert document.project.visits[requested.id].reconstruction is fitted.reconstruction
    assert (document.visit, document.is_modified, document.undo_label) == (other, False, None)


def test_set_workspace_survives_undo_and_is_not_a_modification():
    document = Document(Project.from_visit(START))
    commit_visit(document, "Yaw", set_yaw(1))
    document.set_workspace(Workspace.PLAN)
    document.undo_step()
    assert (document.project.workspace, document.is_modified) == (Workspace.PLAN, False)
