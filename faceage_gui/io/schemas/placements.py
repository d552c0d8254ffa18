"""The bundled `placements.model`. `models.landmark_schemes` converts it to and from its runtime classes."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.io.archive import ArchiveFormat
from faceage_gui.io.schemas.mesh import SurfacePointsRecord


@dataclass(frozen=True, eq=False, kw_only=True)
class PlacementRecord:
    layout: np.ndarray
    anchors: SurfacePointsRecord


@dataclass(frozen=True, eq=False, kw_only=True)
class PlacementsRecord:
    by_name: dict[str, PlacementRecord]


FORMAT = ArchiveFormat("FaceAge template placements", version=1, record_type=PlacementsRecord, migrations=())
