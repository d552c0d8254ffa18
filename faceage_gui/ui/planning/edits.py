"""Applying planning edits to the session's visit."""

from dataclasses import replace

from faceage_gui.core.editing.plan import Plan, Planning
from faceage_gui.ui.session import Session


def apply_edits(session: Session, label: str | None, edits: Planning) -> None:
    """Commit `edits` as the undo step `label`, or preview them if `label` is None."""
    visit = replace(session.visit, edits=edits)
    if label:
        session.commit_visit(label, visit)
    else:
        session.preview_visit(visit)


def apply_plan(session: Session, label: str | None, plan: Plan) -> None:
    apply_edits(session, label, session.visit.edits.replace_active_plan(plan))
