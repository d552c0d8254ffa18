"""Tag filter for TIFF."""

import struct
from itertools import accumulate

import PIL.Image
from PIL import TiffTags
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from faceage_gui.io.metadata.jpeg import strip_jpeg

_HEADER_BYTES = 8
_OLD_JPEG_COMPRESSION, _JPEG_COMPRESSION = 6, 7
_ALLOWED_TAGS = (
    *(Base.ImageWidth, Base.ImageLength, Base.RowsPerStrip, Base.TileWidth, Base.TileLength, Base.PlanarConfiguration),
    *(Base.BitsPerSample, Base.SamplesPerPixel, Base.SampleFormat, Base.ExtraSamples, Base.FillOrder),
    *(Base.Compression, Base.Predictor, Base.T4Options, Base.T6Options, Base.JPEGTables),
    *(Base.PhotometricInterpretation, Base.ColorMap, Base.InkSet, Base.InterColorProfile, Base.WhitePoint),
    *(Base.YCbCrCoefficients, Base.YCbCrSubSampling, Base.YCbCrPositioning, Base.ReferenceBlackWhite),
)


def strip_tiff(data: bytes, tags: ImageFileDirectory_v2, exif_block: bytes) -> bytes:
    """Return the page of `data` that `tags` describes, with its layout and colour tags and `exif_block` only."""
    compression = tags.get(Base.Compression)
    if compression == _OLD_JPEG_COMPRESSION:
        raise ValueError("TIFF has old-style JPEG compression, whose tables are outside its strips")
    is_tiled = Base.StripOffsets not in tags
    offsets_tag = Base.TileOffsets if is_tiled else Base.StripOffsets
    lengths_tag = Base.TileByteCounts if is_tiled else Base.StripByteCounts
    if sum(tags[lengths_tag]) > len(data):
        raise ValueError(f"TIFF segments total {sum(tags[lengths_tag])} bytes; expected at most {len(data)}")
    view = memoryview(data)
    segments: list[bytes | memoryview] = [
        view[offset : offset + length] for offset, length in zip(tags[offsets_tag], tags[lengths_tag], strict=True)
    ]
    if tuple(map(len, segments)) != tuple(tags[lengths_tag]):
        raise ValueError("a TIFF segment extends past the end of the file")

    directory = ImageFileDirectory_v2(prefix=tags.prefix)  # samples keep their byte order
    for tag in _ALLOWED_TAGS:
        if tag in tags:
            directory[tag] = tags[tag]
    if compression == _JPEG_COMPRESSION:
        segments = [strip_jpeg(bytes(segment)) for segment in segments]
        if Base.JPEGTables in tags:
            directory[Base.JPEGTables] = strip_jpeg(tags[Base.JPEGTables])
    exif = PIL.Image.Exif()
    exif.load(exif_block)
    for exif_tag, value in exif.items():
        directory[exif_tag] = exif.get_ifd(exif_tag) if exif_tag == IFD.Exif else value

    lengths = tuple(map(len, segments))
    directory.tagtype[offsets_tag] = directory.tagtype[lengths_tag] = TiffTags.LONG
    directory[lengths_tag] = lengths
    directory[offsets_tag] = offsets = tuple(accumulate(lengths[:-1], initial=0))
    if is_tiled:  # Pillow moves only strip offsets past the directory
        data_start = _HEADER_BYTES + len(directory.tobytes(_HEADER_BYTES))
        directory[offsets_tag] = tuple(data_start + offset for offset in offsets)
    header = struct.pack("<2sHI" if tags.prefix == b"II" else ">2sHI", tags.prefix, 42, _HEADER_BYTES)
    return b"".join((header, directory.tobytes(_HEADER_BYTES), *segments))
