"""The `.faceage` project: see docs/project-format.md. `document.project` converts it to and from a `Project`."""

from dataclasses import dataclass
from typing import Any

from faceage_gui.io.archive import ArchiveFormat
from faceage_gui.io.schemas.mesh import HeadMeshRecord
from faceage_gui.io.schemas.observation import DetectionRecord, LandmarksRecord, MaskStrokeRecord
from faceage_gui.io.schemas.project_limits import check_project_totals
from faceage_gui.io.schemas.reconstruction import AgeEstimateRecord, FitRecord, TextureRecord
from faceage_gui.io.schemas.settings import AgeSettingsRecord, PlanningRecord, PoseRecord


@dataclass(frozen=True, eq=False, kw_only=True)
class PhotoRecord:
    """`data` is the photo's file, without private metadata."""

    id: str
    name: str
    data: bytes
    faces: tuple[DetectionRecord, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class ObservationRecord:
    """`photo` is a photo's id, and `face` an index into its `faces`."""

    photo: str
    face: int | None
    landmarks: LandmarksRecord | None
    mask_strokes: tuple[MaskStrokeRecord, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class ReconstructionRecord:
    """`model` is the checksum of the head model that the fit's coefficients belong to."""

    fit: FitRecord
    mesh: HeadMeshRecord
    texture: TextureRecord
    estimate: AgeEstimateRecord
    model: str


@dataclass(frozen=True, eq=False, kw_only=True)
class VisitRecord:
    """`date` is ISO 8601. `head` is None in the selected visit, whose head is `ProjectRecord.head`."""

    id: str
    date: str | None
    observations: tuple[ObservationRecord, ...]
    head: ReconstructionRecord | None
    stale: bool
    current: int
    edits: PlanningRecord
    age: AgeSettingsRecord
    pose: PoseRecord | None


@dataclass(frozen=True, eq=False, kw_only=True)
class SubjectRecord:
    id: str
    visits: tuple[VisitRecord, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class ProjectRecord:
    """`head` is the selected visit's. It is stored here, where users' scripts read it."""

    photos: tuple[PhotoRecord, ...]
    subjects: tuple[SubjectRecord, ...]
    selected_visit: str
    workspace: str
    head: ReconstructionRecord | None


def _migrate_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Convert version 1 to one subject with one undated visit. Unknown keys are kept, so that they are refused."""
    visit = {"id": "visit-1", "date": None, "observations": [], **content, "head": None}
    photos = [{"id": f"photo-{number}", **photo} for number, photo in enumerate(visit.pop("photos"), 1)]
    for photo in photos:
        observation = {key: photo.pop(key) for key in ("face", "landmarks") if key in photo}
        visit["observations"].append({"photo": photo["id"], "mask_strokes": [], **observation})
    if content["head"]:
        fit = content["head"]["fit"]
        fit["warnings"] = [
            {"cause": "unspecified", "message": message, "view": None, "region": None} for message in fit["warnings"]
        ]
    edits = visit["edits"]
    has_plan = any(plan.get(key) for plan in edits["plans"] for key in ("changes", "strokes", "notes"))
    return {
        "photos": photos,
        "subjects": [{"id": "subject-1", "visits": [visit]}],
        "selected_visit": visit["id"],
        "workspace": "plan" if has_plan or edits.get("rulers") or edits.get("known") else "age",
        "head": content["head"],
    }


FORMAT = ArchiveFormat(
    "FaceAge project",
    version=2,
    record_type=ProjectRecord,
    migrations=(_migrate_version_1,),
    check_content=check_project_totals,
)
