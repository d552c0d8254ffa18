"""Segment filter for JPEG (ITU-T T.81, annex B)."""

import re
import struct

_SOI, _EOI, _SOS, _APP0, _APP1, _APP2, _APP14 = 0xD8, 0xD9, 0xDA, 0xE0, 0xE1, 0xE2, 0xEE
_CODING_MARKERS = frozenset((*range(0xC0, 0xD0), *range(0xDA, 0xE0)))  # frame and scan headers, and their tables
_MARKER_PATTERN = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")  # not stuffing, fill bytes or restart markers
_FIXED_HEADER_BYTES = 12  # of the JFIF and Adobe segments, which determine the colour transform


def strip_jpeg(data: bytes, exif_block: bytes = b"") -> bytes:
    """Return the first image of `data` with its coding segments, ICC profile and `exif_block` only."""
    view, offset = memoryview(data), 2
    jfif_segment = b""
    segments: list[bytes | memoryview] = []
    while (marker := data[(start := _find_marker(data, offset)) + 1]) != _EOI:
        (length,) = struct.unpack_from(">H", data, start + 2)
        if marker == _SOI or length < 2:
            raise ValueError(f"invalid JPEG segment {marker:#x} at offset {start}")
        offset = start + 2 + length
        payload = data[start + 4 : offset]
        if marker == _SOS:
            offset = _find_marker(data, offset)  # entropy-coded data follows the scan header
        if marker in _CODING_MARKERS or (marker == _APP2 and payload.startswith(b"ICC_PROFILE\0")):
            segments.append(view[start:offset])
        elif marker == _APP0 and payload.startswith(b"JFIF\0"):
            jfif_segment = _encode_segment(marker, payload[:_FIXED_HEADER_BYTES] + b"\0\0")  # a 0 x 0 thumbnail
        elif marker == _APP14 and payload.startswith(b"Adobe"):
            segments.append(_encode_segment(marker, payload[:_FIXED_HEADER_BYTES]))
    exif_segment = _encode_segment(_APP1, b"Exif\0\0" + exif_block) if exif_block else b""
    return b"".join((bytes((0xFF, _SOI)), jfif_segment, exif_segment, *segments, bytes((0xFF, _EOI))))


def _find_marker(data: bytes, offset: int) -> int:
    match = _MARKER_PATTERN.search(data, offset)
    if match is None:
        raise ValueError(f"no JPEG marker after offset {offset}; expected EOI")
    return match.start()


def _encode_segment(marker: int, payload: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload
