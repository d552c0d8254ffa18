"""Chunk filter for PNG."""

import struct
import zlib

_SIGNATURE_BYTES = 8
_CHUNK_OVERHEAD_BYTES = 12  # length, type and CRC
_ALLOWED_CHUNK_TYPES = frozenset((b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"gAMA", b"cHRM", b"sRGB", b"sBIT", b"cICP"))


def strip_png(data: bytes, exif_block: bytes) -> bytes:
    """Return the default image of `data` with its pixel and colour chunks and `exif_block` only."""
    view, offset = memoryview(data), _SIGNATURE_BYTES
    chunks: list[bytes | memoryview] = [view[:offset]]
    while True:
        length, chunk_type = struct.unpack_from(">I4s", data, offset)
        if chunk_type == b"IEND":
            return b"".join((*chunks, _encode_chunk(chunk_type, b"")))
        end = offset + length + _CHUNK_OVERHEAD_BYTES
        if chunk_type in _ALLOWED_CHUNK_TYPES:
            chunks.append(view[offset:end])
        elif chunk_type == b"iCCP":
            _name, profile = data[offset + 8 : end - 4].split(b"\0", 1)  # the name is free text
            chunks.append(_encode_chunk(chunk_type, b"ICC Profile\0" + profile))
        if chunk_type == b"IHDR" and exif_block:
            chunks.append(_encode_chunk(b"eXIf", exif_block))
        offset = end


def _encode_chunk(chunk_type: bytes, payload: bytes) -> bytes:
    return struct.pack(">I", len(payload)) + chunk_type + payload + struct.pack(">I", zlib.crc32(chunk_type + payload))
