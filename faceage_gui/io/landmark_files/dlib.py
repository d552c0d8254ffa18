"""dlib's image data sets.

dlib reads only integer coordinates, and ignores unknown attributes. Those added here are `exact_x`, `exact_y` and
`label` on a part, and `parts` (the point count, including missing points), `id` and `scale` on a box.
"""

import os
import re
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement
from xml.parsers.expat import ErrorString

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.landmark_files.coordinates import (
    format_coordinate,
    infer_first_number,
    is_coordinate,
    is_point_number,
    mask_incomplete_points,
    order_point_names,
    parse_coordinate,
)
from faceage_gui.io.landmark_files.specimen import (
    MAX_FILE_BYTES,
    MAX_POINT_COUNT,
    MAX_TOTAL_POINT_COUNT,
    Specimen,
    check_totals,
)
from faceage_gui.io.reading import check_limit, read_text

_RECTANGLE_ATTRIBUTES = ("top", "left", "width", "height")
_OWN_BOX_ATTRIBUTES = ("parts", "id", "scale")
_MAX_ROUNDING_ERROR_PX = 0.5001
_PART_NAME = re.compile(r"""<part\s[^<>]*?\bname=["']([^"'<]*)""")
_INVALID_XML_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class DlibExtras:
    """`box_attributes` is None for an image without boxes. `part_names` maps point indices to the file's names."""

    box_attributes: dict[str, str] | None
    label: str = ""
    image_attributes: dict[str, str] = field(default_factory=dict)
    dataset_texts: dict[str, str] = field(default_factory=dict)
    part_names: dict[int, str] = field(default_factory=dict)

    @property
    def is_ignored(self) -> bool:
        return (self.box_attributes or {}).get("ignore", "0").lower() in ("1", "true")

    def list_contents(self) -> list[str]:
        attributes = ["boxes" if key in _RECTANGLE_ATTRIBUTES else key for key in self.box_attributes or ()]
        return [*attributes, *["label"] * bool(self.label), *(f"the data set's {tag}" for tag in self.dataset_texts)]


def read_specimens(path: Path) -> list[Specimen]:
    """Return a specimen for each box. A box without parts, or an image without boxes, gives one of zero points."""
    root = _parse_document(path)
    boxes = list(root.iter("box"))
    names = list(dict.fromkeys(part.get("name", "") for part in root.iter("part")))
    is_numbered = all(map(is_point_number, names))
    if is_numbered:
        is_own_file = any("parts" in box.attrib for box in boxes)
        first_number = 0 if is_own_file or not names else infer_first_number(set(map(int, names))) or 0
        index_by_name = {name: int(name) - first_number for name in names}
    else:
        names = order_point_names(names)
        index_by_name = {name: index for index, name in enumerate(names)}
    default_count = max(index_by_name.values(), default=-1) + 1
    point_counts = {box: _count_points(box, index_by_name, default_count, is_numbered) for box in boxes}
    check_totals(path, point_count=max(point_counts.values(), default=0), total_point_count=sum(point_counts.values()))
    dataset_texts = {tag: text for tag in ("name", "comment") if (text := root.findtext(tag, "").strip())}
    part_names = {index: name for name, index in index_by_name.items()}
    point_names, specimens = tuple(names), []
    for image in root.iter("image"):
        image_name = image.get("file", "")
        image_attributes = {key: value for key, value in image.items() if key != "file"}
        if image.find("box") is None:
            extras = DlibExtras(None, "", image_attributes, dataset_texts)
            specimens.append(Specimen(np.empty((0, 2)), image_name=image_name, extras={"xml": extras}))
        for box in image.findall("box"):
            points, labels = _parse_parts(f"{path}: {image_name!r}", box, index_by_name, point_counts[box])
            box_attributes = {key: value for key, value in box.items() if key not in _OWN_BOX_ATTRIBUTES}
            label = box.findtext("label", "").strip()
            scale = parse_coordinate(box.get("scale", "")) if is_coordinate(box.get("scale", "")) else 0
            specimen = Specimen(
                points,
                image_name=image_name,
                point_names=labels if is_numbered or not len(points) else point_names,
                extras={"xml": DlibExtras(box_attributes, label, image_attributes, dataset_texts, part_names)},
                specimen_id=box.get("id", ""),
                scale=scale if scale > 0 else None,
                is_keyed_by_name=not is_numbered,
            )
            specimens.append(specimen)
    return specimens


def _parse_document(path: Path) -> Element:
    # dlib declares ISO-8859-1 whatever the bytes of its file names are, so the declaration is not used.
    text = read_text(path, MAX_FILE_BYTES)
    check_totals(path, face_count=max(text.count("<box"), text.count("<image ")))
    check_limit(path, text.count("<"), MAX_TOTAL_POINT_COUNT, "XML tags")
    _check_part_name_count(path, text)
    if "<!ENTITY" in text:
        raise FaceAgeError(f"{path}: declares XML entities, which dlib's format does not have")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise FaceAgeError(f"{path}, line {error.position[0]}: not valid XML ({ErrorString(error.code)})") from error
    if root.tag != "dataset":
        raise FaceAgeError(f"{path}: the root element is {root.tag[:40]!r}; expected dlib's 'dataset'")
    return root


def _check_part_name_count(path: Path, text: str) -> None:
    """Each distinct name is a point of every face. Count them in `text`, whose tree would take far more memory."""
    names: set[str] = set()
    for matches in batched(_PART_NAME.finditer(text), MAX_POINT_COUNT, strict=False):
        names.update(match[1] for match in matches)
        check_totals(path, point_count=len(names))


def _count_points(box: Element, index_by_name: dict[str, int], default_count: int, is_numbered: bool) -> int:
    declared_count, parts = box.get("parts", ""), box.findall("part")
    if not is_point_number(declared_count):
        return default_count if parts else 0
    if not is_numbered:
        return default_count
    return max([int(declared_count), *(index_by_name[part.get("name", "")] + 1 for part in parts)])


def _parse_parts(
    location: str, box: Element, index_by_name: dict[str, int], point_count: int
) -> tuple[FloatArray, tuple[str, ...]]:
    """Return the points (`point_count`, 2) and their labels, if any has one."""
    points, labels = np.full((point_count, 2), np.nan), {}
    for part in box.findall("part"):
        name = part.get("name", "")
        index = index_by_name[name]
        if index in labels:
            raise FaceAgeError(f"{location}: part {name!r} appears twice in one box")
        labels[index] = part.get("label", "")
        try:
            points[index] = _parse_axis(part, "x"), _parse_axis(part, "y")
        except (KeyError, ValueError) as error:
            raise FaceAgeError(f"{location}: part {name!r} needs numbers x and y") from error
    names = tuple(labels.get(index, "") for index in range(point_count)) if any(labels.values()) else ()
    return mask_incomplete_points(points), names


def _parse_axis(part: Element, axis: str) -> float:
    rounded = parse_coordinate(part.attrib[axis])
    exact = parse_coordinate(part.get(f"exact_{axis}", ""))
    return exact if abs(exact - rounded) <= _MAX_ROUNDING_ERROR_PX else rounded  # another tool may have moved it


def format_specimens(specimens: list[Specimen], directory: Path) -> str:
    """Format a file for `directory`, against which dlib resolves the photos' paths."""
    root = Element("dataset")
    if specimens and "xml" in specimens[0].extras:
        for tag, text in specimens[0].extras["xml"].dataset_texts.items():
            SubElement(root, tag).text = text
    images = SubElement(root, "images")
    image_by_name: dict[str, Element] = {}
    for specimen in specimens:
        extras: DlibExtras = specimen.extras.get("xml", DlibExtras({}))
        image_name = _get_image_reference(specimen, directory)
        if image_name not in image_by_name:
            image_by_name[image_name] = SubElement(images, "image", {"file": image_name} | extras.image_attributes)
        if extras.box_attributes is not None:
            image_by_name[image_name].append(_create_box(specimen, extras))
    ElementTree.indent(root)
    body = _INVALID_XML_CHARACTERS.sub("?", ElementTree.tostring(root, encoding="unicode"))
    return f"<?xml version='1.0' encoding='UTF-8'?>\n{body}\n"


def _get_image_reference(specimen: Specimen, directory: Path) -> str:
    if specimen.image_path is None:
        return specimen.image_name
    image_path = specimen.image_path.parent.resolve() / specimen.image_path.name
    try:
        return Path(os.path.relpath(image_path, directory.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return image_path.as_posix()


def _create_box(specimen: Specimen, extras: DlibExtras) -> Element:
    is_present, point_count = specimen.is_present, len(specimen.points)
    corners = np.rint(specimen.points[is_present] if is_present.any() else np.zeros((1, 2))).astype(int)
    (left, top), (width, height) = corners.min(axis=0), np.ptp(corners, axis=0) + 1
    rectangle = dict(zip(_RECTANGLE_ATTRIBUTES, map(str, (top, left, width, height)), strict=True))
    box = Element("box", rectangle | (extras.box_attributes or {}))
    # `parts` also declares that numbering starts at 0.
    index, name = next(iter(extras.part_names.items()), (0, "0"))
    if point_count and (specimen.is_keyed_by_name or int(name) == index):
        box.set("parts", str(point_count))
    if specimen.specimen_id:
        box.set("id", specimen.specimen_id)
    if specimen.scale:
        box.set("scale", repr(specimen.scale))
    if extras.label:
        SubElement(box, "label").text = extras.label
    digit_count = max(2, len(str(point_count - 1)))  # dlib sorts the parts by name
    for index in np.flatnonzero(is_present).tolist():
        x, y = specimen.points[index].tolist()
        point_name = specimen.point_names[index] if specimen.point_names else ""
        name = point_name if specimen.is_keyed_by_name else extras.part_names.get(index, f"{index:0{digit_count}}")
        part = SubElement(box, "part", name=name, x=str(round(x)), y=str(round(y)))
        part.attrib |= {"exact_x": format_coordinate(x), "exact_y": format_coordinate(y)}
        if point_name and not specimen.is_keyed_by_name:
            part.set("label", point_name)
    return box
