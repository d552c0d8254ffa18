"""The panels and views of each workspace."""

from dataclasses import dataclass

from faceage_gui.document.state import Workspace


@dataclass(frozen=True)
class WorkspaceSpec:
    """A workspace opens on the first of `panel_names`, and on that panel's view."""

    title: str
    icon_name: str
    tooltip: str
    panel_names: tuple[str, ...]
    view_names: tuple[str, ...]
    shows_head: bool = True


WORKSPACE_SPECS = {
    Workspace.AGE: WorkspaceSpec(
        "Age",
        "mdi6.timer-sand",
        "Age and turn a face",
        ("Age", "Pose", "Photo", "Landmarks", "Masks", "Fit"),
        ("Result", "Methods", "Landmarks", "Masks", "Fit"),
    ),
    Workspace.PLAN: WorkspaceSpec(
        "Plan",
        "mdi6.ruler-square-compass",
        "Reshape and measure a face",
        ("Edit", "Measure", "Photo", "Landmarks", "Masks", "Fit"),
        ("Result", "Landmarks", "Masks", "Fit"),
    ),
    Workspace.DELINEATE: WorkspaceSpec(
        "Delineate",
        "mdi6.vector-polyline-edit",
        "Place landmarks on photos",
        ("Landmarks", "Photo"),
        ("Landmarks",),
        shows_head=False,
    ),
}
HEAD_WORKSPACES = tuple(workspace for workspace, spec in WORKSPACE_SPECS.items() if spec.shows_head)
