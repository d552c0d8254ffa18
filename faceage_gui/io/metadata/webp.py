"""Chunk filter for WebP (RFC 9649)."""

import struct

_RIFF_HEADER_BYTES = 12
_BITSTREAM_CHUNK_TYPES = (b"VP8 ", b"VP8L")
_ICC_FLAG, _ALPHA_FLAG, _EXIF_FLAG, _ANIMATION_FLAG = 0x20, 0x10, 0x08, 0x02


def strip_webp(data: bytes, exif_block: bytes) -> bytes:
    """Return the still image `data` with its bitstream, alpha, ICC profile and `exif_block` only."""
    chunks, offset, chunk_type = [], _RIFF_HEADER_BYTES, b""
    while chunk_type not in _BITSTREAM_CHUNK_TYPES:  # only metadata follows the bitstream
        chunk_type, length = struct.unpack_from("<4sI", data, offset)
        payload = data[offset + 8 : offset + 8 + length]
        if chunk_type == b"VP8X":
            if payload[0] & _ANIMATION_FLAG:
                raise ValueError("WebP is animated; expected a still image")
            flags = payload[0] & (_ICC_FLAG | _ALPHA_FLAG) | (_EXIF_FLAG if exif_block else 0)
            canvas_size = payload[4:10]
            chunks.append(_encode_chunk(chunk_type, struct.pack("<I", flags) + canvas_size))
        elif chunk_type in (b"ICCP", b"ALPH", *_BITSTREAM_CHUNK_TYPES):
            chunks.append(_encode_chunk(chunk_type, payload))
        offset += 8 + length + length % 2
    if exif_block:
        chunks.append(_encode_chunk(b"EXIF", exif_block))
    return _encode_chunk(b"RIFF", b"".join((b"WEBP", *chunks)))


def _encode_chunk(chunk_type: bytes, payload: bytes) -> bytes:
    return b"".join((struct.pack("<4sI", chunk_type, len(payload)), payload, bytes(len(payload) % 2)))
