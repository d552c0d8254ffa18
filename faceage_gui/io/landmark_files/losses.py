"""What each format can store, and so what writing it drops."""

from collections.abc import Callable

from faceage_gui.io.landmark_files import table
from faceage_gui.io.landmark_files.specimen import Specimen

# For each kind of content: whether a specimen has it, and the formats that store it.
_CONTENTS: dict[str, tuple[Callable[[Specimen], object], tuple[str, ...]]] = {
    "z coordinates": (lambda specimen: specimen.depth is not None, ("tps", "ljson", "csv", "mrk.json")),
    "point names": (lambda specimen: specimen.point_names, ("ljson", "xml", "csv", "mrk.json")),
    "photo names": (lambda specimen: specimen.image_name, ("tps", "ljson", "xml", "csv", "mrk.json")),
    "ID": (lambda specimen: specimen.specimen_id, ("tps", "ljson", "xml", "csv", "mrk.json")),
    "SCALE": (lambda specimen: specimen.scale, ("tps", "ljson", "xml", "csv", "mrk.json")),
}


def list_dropped_contents(specimens: list[Specimen], format_name: str) -> list[str]:
    """Name each kind of content in `specimens` that a file of `format_name` cannot store."""
    dropped = [
        name
        for name, (has_content, format_names) in _CONTENTS.items()
        if format_name not in format_names and any(map(has_content, specimens))
    ]
    for specimen in specimens:
        if specimen.curves and not _can_store_curves(specimen, format_name):
            dropped.append("curves (their points are kept)")
        if format_name == "mrk.json" and specimen.image_name and specimen.specimen_id:
            dropped.append("photo names")  # a markup has one name
        for source_format, extras in specimen.extras.items():
            if source_format != format_name:
                dropped += extras.list_contents()
    return list(dict.fromkeys(dropped))


def _can_store_curves(specimen: Specimen, format_name: str) -> bool:
    if format_name == "csv":
        return table.can_store_curves(specimen)
    if format_name == "tps":  # its curves have points of their own, and cannot join landmarks
        return "tps" in specimen.extras and specimen.extras["tps"].has_only_curves
    return format_name in ("tem", "ljson", "mrk.json")
