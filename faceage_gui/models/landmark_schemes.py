"""The bundled landmark schemes, the delineator, and users' `.template` files."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.geometry.transforms import align_points_2d, compute_centroid_size
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.landmarks.delineator import Delineator
from faceage_gui.core.landmarks.recognition import create_custom_scheme, recognise_scheme
from faceage_gui.core.landmarks.scheme import LandmarkScheme
from faceage_gui.io.archive import ArchiveCodec
from faceage_gui.io.landmark_files import Specimen
from faceage_gui.io.schemas import delineator as delineator_schema
from faceage_gui.io.schemas import placements as placements_schema
from faceage_gui.io.schemas import template as template_schema
from faceage_gui.io.schemas.mesh import decode_surface_points, encode_surface_points
from faceage_gui.io.schemas.placements import PlacementRecord, PlacementsRecord
from faceage_gui.models.bundled import RESOURCE_DIRECTORY

SCHEME_NAMES = ("frl189", "pl179", "ibug68", "fgnet68", "anatomical", "profile_left", "profile_right")

NOSE_TIP_SCHEME_TITLE, NOSE_BASE_SCHEME_TITLE = "Five points (nose tip)", "Five points (nose base)"
# The five-point outputs of face detectors, as (scheme name, point index) of the equivalent bundled points.
_FIVE_POINT_SOURCES = {
    NOSE_TIP_SCHEME_TITLE: (("frl189", 0), ("frl189", 1), ("ibug68", 30), ("ibug68", 48), ("ibug68", 54)),
    NOSE_BASE_SCHEME_TITLE: (("frl189", 0), ("frl189", 1), ("ibug68", 33), ("ibug68", 48), ("ibug68", 54)),
    "Five points (dlib)": (("ibug68", 45), ("ibug68", 42), ("ibug68", 36), ("ibug68", 39), ("ibug68", 33)),
}
_MAX_FIVE_POINT_PROCRUSTES_ERROR = 0.25  # stricter than for dense schemes, since few points match by chance


@dataclass(frozen=True, eq=False)
class SchemePlacement:
    """The trained part of a scheme: its mean shape `layout` (N, 2) and its `anchors` on the head."""

    layout: FloatArray
    anchors: SurfacePoints


@dataclass(frozen=True, eq=False)
class SchemePlacements:
    by_name: dict[str, SchemePlacement]


def _encode_placement(placement: SchemePlacement) -> PlacementRecord:
    return PlacementRecord(layout=placement.layout, anchors=encode_surface_points(placement.anchors))


def _decode_placement(record: PlacementRecord) -> SchemePlacement:
    return SchemePlacement(layout=record.layout, anchors=decode_surface_points(record.anchors))


def _encode_placements(placements: SchemePlacements) -> PlacementsRecord:
    return PlacementsRecord(by_name={name: _encode_placement(entry) for name, entry in placements.by_name.items()})


def _decode_placements(record: PlacementsRecord) -> SchemePlacements:
    return SchemePlacements(by_name={name: _decode_placement(entry) for name, entry in record.by_name.items()})


DELINEATOR = ArchiveCodec(
    delineator_schema.FORMAT, delineator_schema.encode_delineator, delineator_schema.decode_delineator
)
PLACEMENTS = ArchiveCodec(placements_schema.FORMAT, _encode_placements, _decode_placements)
TEMPLATE = ArchiveCodec(
    template_schema.FORMAT, template_schema.encode_landmark_scheme, template_schema.decode_landmark_scheme
)
DELINEATOR_FILE_NAME, PLACEMENTS_FILE_NAME, SCHEME_SUFFIX = "delineator.model", "placements.model", ".template"


@cache
def load_delineator() -> Delineator:
    return DELINEATOR.read(RESOURCE_DIRECTORY / DELINEATOR_FILE_NAME)


@cache
def load_scheme_definition(name: str) -> dict[str, Any]:
    """Load the JSON definition of a scheme: its untrained part. Both profiles share one."""
    if name not in SCHEME_NAMES:
        raise FaceAgeError(f"no template is called {name!r}; the templates are {', '.join(SCHEME_NAMES)}")
    definition = json.loads((RESOURCE_DIRECTORY / "templates" / f"{name.partition('_')[0]}.json").read_bytes())
    if count := definition.get("first_of_frl189"):
        definition["points"] = [
            point | {"frl189": [point["n"]]} for point in load_scheme_definition("frl189")["points"][:count]
        ]
    return definition


def get_mirror_indices(name: str) -> IndexArray:
    return np.array([point["mirror"] for point in load_scheme_definition(name)["points"]])


def get_flag_mask(name: str, flag: str) -> BoolArray:
    """Return the (N,) mask of the points whose definition has `flag`: `outline`, or `loose` (off the surface)."""
    return np.array([point.get(flag, False) for point in load_scheme_definition(name)["points"]])


@cache
def load_landmark_scheme(name: str) -> LandmarkScheme:
    definition = load_scheme_definition(name)
    count, source = len(definition["points"]), "frl189" if "first_of_frl189" in definition else name
    placement = _load_placements().by_name[source]
    facing = name.partition("_")[2]
    return LandmarkScheme(
        name=name,
        point_names=tuple(point["name"] for point in definition["points"]),
        curves=tuple(map(tuple, definition["curves"])),
        mirror_indices=get_mirror_indices(name),
        anchors=placement.anchors[:count],
        is_silhouette=get_flag_mask(name, "outline"),
        mean_shape=placement.layout[:count],
        guided_indices=tuple(definition["clicks"]),
        title=definition["title"] + (f", facing {facing}" if facing else ""),
        error_covariance_factor=load_delineator().error_covariance_factor[:count] if source == "frl189" else None,
        hints=tuple(point.get("hint", "") for point in definition["points"]),
    )


def match_scheme(specimen: Specimen, custom_schemes: tuple[LandmarkScheme, ...] = ()) -> LandmarkScheme | None:
    """Return the scheme of `specimen`'s points, among the bundled schemes and `custom_schemes`."""
    candidates = [
        load_landmark_scheme(name)
        for name in SCHEME_NAMES
        if len(load_scheme_definition(name)["points"]) == len(specimen.points)
    ]
    scheme = recognise_scheme(specimen.points, specimen.curves, (*custom_schemes, *candidates))
    return scheme or _match_five_point_scheme(specimen)


def _match_five_point_scheme(specimen: Specimen) -> LandmarkScheme | None:
    points = specimen.points
    if len(points) != 5 or specimen.curves or specimen.semilandmarks or not specimen.is_present.all():
        return None
    for scheme in map(load_five_point_scheme, _FIVE_POINT_SOURCES):
        assert scheme.mean_shape is not None
        max_residual_px = _MAX_FIVE_POINT_PROCRUSTES_ERROR * compute_centroid_size(points)
        if max_residual_px and np.linalg.norm(align_points_2d(scheme.mean_shape, points) - points) < max_residual_px:
            return replace(scheme, point_names=specimen.point_names) if any(specimen.point_names) else scheme
    return None


@cache
def load_five_point_scheme(title: str) -> LandmarkScheme:
    sources = [(_load_placements().by_name[name], index) for name, index in _FIVE_POINT_SOURCES[title]]
    names = [load_landmark_scheme(name).point_names[index] for name, index in _FIVE_POINT_SOURCES[title]]
    anchors = SurfacePoints(
        np.array([placement.anchors.vertex_indices[index] for placement, index in sources]),
        np.array([placement.anchors.weights[index] for placement, index in sources]),
    )
    mean_shape = np.array([placement.layout[index] for placement, index in sources])
    return replace(create_custom_scheme(title, mean_shape, names=names), anchors=anchors)


def derive_scheme_points(name: str, frl189_values: FloatArray, face_mesh_values: FloatArray) -> FloatArray:
    """Return (N, C) values for a scheme whose points are means of FRL-189 points or of face-mesh points."""
    points = load_scheme_definition(name)["points"]
    return np.array(
        [(frl189_values[p["frl189"]] if "frl189" in p else face_mesh_values[p["network"]]).mean(axis=0) for p in points]
    )


@cache
def _load_placements() -> SchemePlacements:
    return PLACEMENTS.read(RESOURCE_DIRECTORY / PLACEMENTS_FILE_NAME)


def is_scheme_file(path: Path) -> bool:
    return path.suffix.lower() == SCHEME_SUFFIX
