"""Item filter for HEIC and AVIF (ISO/IEC 23008-12, on the boxes of ISO/IEC 14496-12)."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO

_ALLOWED_PROPERTY_TYPES = frozenset(
    (
        *(b"hvcC", b"av1C", b"a1op", b"a1lx", b"lsel", b"ispe", b"pixi", b"auxC"),  # coding
        *(b"colr", b"clli", b"mdcv", b"pasp", b"clap", b"irot", b"imir"),  # colour and geometry
    )
)
_ALPHA_URNS = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1")
_IMAGE_REFERENCE_TYPES = (b"dimg", b"auxl", b"prem")

type _Reference = tuple[bytes, int, list[int]]  # type, source item id, target item ids


@dataclass
class _Item:
    item_type: bytes
    flags: int = 0
    extents: list[memoryview] = field(default_factory=list)
    properties: list[tuple[bytes, bytes, bool]] = field(default_factory=list)  # type, payload, is_essential


class _Reader(BytesIO):
    def read_uint(self, byte_count: int) -> int:
        content = self.read(byte_count)
        if len(content) < byte_count:
            raise ValueError(f"box ends after {len(content)} bytes of a {byte_count}-byte field")
        return int.from_bytes(content)

    def read_version_and_flags(self) -> tuple[int, int]:
        return self.read_uint(1), self.read_uint(3)


def strip_heif(data: bytes, exif_block: bytes) -> bytes:
    """Return the still image `data` with its primary item, that item's tiles and alpha, and `exif_block` only."""
    file_boxes = dict(reversed(list(_iterate_boxes(memoryview(data)))))  # the first box of each type
    file_type = bytes(file_boxes[b"ftyp"])
    if b"moov" in file_boxes and file_type[:4] not in (b"heic", b"heix", b"avif"):
        raise ValueError("file is an image sequence; expected a still image")
    meta_boxes = dict(_iterate_boxes(file_boxes[b"meta"][4:]))
    items = _read_items(meta_boxes[b"iinf"])
    _read_extents(meta_boxes[b"iloc"], items, sources=(memoryview(data), meta_boxes.get(b"idat", memoryview(b""))))
    _read_properties(meta_boxes[b"iprp"], items)
    references = list(_read_references(meta_boxes[b"iref"])) if b"iref" in meta_boxes else []
    primary_id = int.from_bytes(meta_boxes[b"pitm"][4:])

    items = {item_id: items[item_id] for item_id in sorted(_find_required_ids(primary_id, items, references))}
    if sum(len(extent) for item in items.values() for extent in item.extents) > len(data):
        raise ValueError(f"item extents overlap: they total more than the file's {len(data)} bytes")
    references = [
        (reference_type, source_id, remaining_ids)
        for reference_type, source_id, target_ids in references
        if reference_type in _IMAGE_REFERENCE_TYPES and source_id in items
        if (remaining_ids := [target_id for target_id in target_ids if target_id in items])
    ]
    if exif_block:
        exif_id = max(items) + 1
        items[exif_id] = _Item(b"Exif", extents=[memoryview(bytes(4) + exif_block)])  # the TIFF header's offset is 0
        references.append((b"cdsc", exif_id, [primary_id]))

    # libavif requires a gain map or a track if a compatible brand announces one.
    brands = [file_type[offset : offset + 4] for offset in range(8, len(file_type), 4)]
    header = _encode_box(b"ftyp", file_type[:8], *(brand for brand in brands if brand not in (b"tmap", b"avis")))
    data_start = len(header) + len(_encode_meta(primary_id, items, references, 0)) + 8
    media_data = _encode_box(b"mdat", *(extent for item in items.values() for extent in item.extents))
    return header + _encode_meta(primary_id, items, references, data_start) + media_data


def _find_required_ids(primary_id: int, items: dict[int, _Item], references: list[_Reference]) -> set[int]:
    """Return the ids of the primary item and, transitively, of its input images and alpha planes."""
    dependencies: dict[int, list[int]] = {item_id: [] for item_id in items}
    for reference_type, source_id, target_ids in references:
        if reference_type == b"dimg":
            dependencies[source_id] += target_ids
        elif reference_type == b"auxl" and _is_alpha_plane(items[source_id]):
            for target_id in target_ids:
                dependencies[target_id].append(source_id)
    required_ids, pending_ids = set(), [primary_id]
    while pending_ids:
        required_ids.add(item_id := pending_ids.pop())
        pending_ids += dependencies.pop(item_id, [])
    return required_ids


def _is_alpha_plane(item: _Item) -> bool:
    return any(box_type == b"auxC" and payload[4:].startswith(_ALPHA_URNS) for box_type, payload, _ in item.properties)


def _iterate_boxes(view: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Yield the type and payload of each box in `view`, up to any trailing data that is not a box."""
    while len(view) >= 8:
        size, box_type = struct.unpack_from(">I4s", view)
        header_size = 16 if size == 1 else 8
        size = int.from_bytes(view[8:16]) if size == 1 else size or len(view)
        if not header_size <= size <= len(view):
            return
        yield box_type, view[header_size:size]
        view = view[size:]


def _read_items(iinf: memoryview) -> dict[int, _Item]:
    items = {}
    for _, entry in _iterate_boxes(iinf[8 if iinf[0] else 6 :]):
        reader = _Reader(entry)
        version, flags = reader.read_version_and_flags()
        item_id, _protection_index = reader.read_uint(4 if version > 2 else 2), reader.read_uint(2)
        items[item_id] = _Item(reader.read(4), flags)
    return items


def _read_extents(iloc: memoryview, items: dict[int, _Item], sources: tuple[memoryview, memoryview]) -> None:
    """Set the `extents` of `items`. `sources` holds the file and the idat box, indexed by construction method."""
    reader = _Reader(iloc)
    version, _ = reader.read_version_and_flags()
    offset_size, length_size = divmod(reader.read_uint(1), 16)
    base_offset_size, index_size = divmod(reader.read_uint(1), 16)
    id_size = 4 if version > 1 else 2
    for _ in range(reader.read_uint(id_size)):
        item = items[reader.read_uint(id_size)]
        source = sources[reader.read_uint(2) & 0xF if version else 0]
        _data_reference_index, base_offset = reader.read_uint(2), reader.read_uint(base_offset_size)
        for _ in range(reader.read_uint(2)):
            reader.read_uint(index_size if version else 0)
            start, length = base_offset + reader.read_uint(offset_size), reader.read_uint(length_size)
            if not length:
                raise ValueError(f"extent at offset {start} has no explicit length")
            item.extents.append(source[start : start + length])


def _read_properties(iprp: memoryview, items: dict[int, _Item]) -> None:
    """Set the `properties` of `items`."""
    boxes = list(_iterate_boxes(iprp))
    properties = [(box_type, bytes(payload)) for box_type, payload in _iterate_boxes(dict(boxes)[b"ipco"])]
    for reader in (_Reader(payload) for box_type, payload in boxes if box_type == b"ipma"):
        version, flags = reader.read_version_and_flags()
        index_size = 2 if flags & 1 else 1
        for _ in range(reader.read_uint(4)):
            item = items[reader.read_uint(4 if version else 2)]
            for _ in range(reader.read_uint(1)):
                is_essential, index = divmod(reader.read_uint(index_size), 1 << (8 * index_size - 1))
                if index:  # 1-based
                    item.properties.append((*properties[index - 1], bool(is_essential)))


def _read_references(iref: memoryview) -> Iterator[_Reference]:
    id_size = 4 if iref[0] else 2
    for reference_type, payload in _iterate_boxes(iref[4:]):
        reader = _Reader(payload)
        source_id, target_count = reader.read_uint(id_size), reader.read_uint(2)
        yield reference_type, source_id, [reader.read_uint(id_size) for _ in range(target_count)]


def _encode_meta(primary_id: int, items: dict[int, _Item], references: list[_Reference], data_start: int) -> bytes:
    """Encode the meta box for `items` whose data is stored consecutively from file offset `data_start`."""
    entries, locations, offset = [], [], data_start
    for item_id, item in items.items():
        entries.append(_encode_box(b"infe", struct.pack(">IH2x4sx", 2 << 24 | item.flags, item_id, item.item_type)))
        if length := sum(map(len, item.extents)):
            locations.append(struct.pack(">H2xHII", item_id, 1, offset, length))
            offset += length
    reference_boxes = [
        _encode_box(reference_type, struct.pack(f">HH{len(target_ids)}H", source_id, len(target_ids), *target_ids))
        for reference_type, source_id, target_ids in references
    ]
    return _encode_box(
        b"meta",
        bytes(4),
        _encode_box(b"hdlr", struct.pack(">8x4s13x", b"pict")),
        _encode_box(b"pitm", struct.pack(">4xH", primary_id)),
        _encode_box(b"iloc", struct.pack(">4xBxH", 0x44, len(locations)), *locations),  # 4-byte offsets and lengths
        _encode_box(b"iinf", struct.pack(">4xH", len(entries)), *entries),
        _encode_box(b"iref", bytes(4), *reference_boxes) if references else b"",
        _encode_properties(items),
    )


def _encode_properties(items: dict[int, _Item]) -> bytes:
    indices: dict[tuple[bytes, bytes], int] = {}
    entries = []
    for item_id, item in items.items():
        associations = []
        for box_type, payload, is_essential in item.properties:
            if box_type in _ALLOWED_PROPERTY_TYPES:
                associations.append(is_essential << 15 | indices.setdefault((box_type, payload), len(indices) + 1))
            elif is_essential:
                raise ValueError(f"item {item_id} has the unknown essential property {box_type!r}")
        if associations:
            entries.append(struct.pack(f">HB{len(associations)}H", item_id, len(associations), *associations))
    container = _encode_box(b"ipco", *(_encode_box(box_type, payload) for box_type, payload in indices))
    association_box = _encode_box(b"ipma", struct.pack(">II", 1, len(entries)), *entries)  # flag 1: 15-bit indices
    return _encode_box(b"iprp", container, association_box)


def _encode_box(box_type: bytes, *parts: bytes | memoryview) -> bytes:
    return b"".join((struct.pack(">I4s", 8 + sum(map(len, parts)), box_type), *parts))
