import struct
import zipfile
import zlib
from dataclasses import replace
from functools import partial
from io import BytesIO

import numpy as np
import pillow_heif
import pytest
from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.document.photo import ProjectPhoto
from faceage_gui.document.project import decode_project, write_project
from faceage_gui.document.state import FaceObservation, Project, Subject, Visit
from faceage_gui.io import images
from faceage_gui.io.images import decode_photo
from faceage_gui.io.schemas import project as project_schema
from support.mutation import mutate_bytes
from support.photo_encodings import DISPLAY_P3_PRIMARIES, HEIC_OPTIONS, build_icc_profile

pytestmark = pytest.mark.filterwarnings(r"ignore:::PIL\..*")

SECRET = b"PRIVATE-VALUE"
SECRET_ALTITUDE = 1_234_567_891
MUTATION_COUNT = 25
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">' + SECRET + b"</x:xmpmeta>"
PROFILE = build_icc_profile(DISPLAY_P3_PRIMARIES, 2.2)
IMAGE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (128, 192, 4), np.uint8))


def build_private_exif():
    exif = Image.Exif()
    exif.update({Base.Orientation: 6, Base.Artist: SECRET.decode()})
    exif[IFD.GPSInfo] = {GPS.GPSAltitude: SECRET_ALTITUDE, GPS.GPSMapDatum: SECRET.decode()}
    exif[IFD.Exif] = {
        **dict.fromkeys((Base.BodySerialNumber, Base.CameraOwnerName), SECRET.decode()),
        Base.MakerNote: SECRET,
        Base.FocalLength: 50.1,
        Base.FocalPlaneXResolution: 135.467,
    }
    return exif.tobytes()


def encode_private_photo(image_format, mode="RGB", **options):
    pillow_heif.register_heif_opener()
    stream = BytesIO()
    options = {"exif": build_private_exif(), "xmp": XMP, "icc_profile": PROFILE, **options}
    if options.get("save_all"):
        options["append_images"] = [Image.new("RGB", IMAGE.size, "red")]
    IMAGE.convert(mode).save(stream, image_format, **options)
    return stream.getvalue() + struct.pack(">I4s", 8 + len(SECRET), b"mpvd") + SECRET  # a motion photo's video


def encode_private_jpeg(image_format="JPEG", **options):
    data = encode_private_photo(image_format, comment=SECRET, **options)
    payloads = {
        0xE0: b"JFIF\0\1\1\0\0\1\0\1\5\1" + SECRET + b"..",  # with a 5 x 1 thumbnail
        0xEB: SECRET,
        0xED: b"Photoshop 3.0\x008BIM\4\4\0\0" + struct.pack(">I", len(SECRET)) + SECRET,  # IPTC
    }
    segments = b"".join(struct.pack(">BBH", 0xFF, key, len(value) + 2) + value for key, value in payloads.items())
    return data[:2] + segments + data[2:]


def encode_private_png(**options):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Author", SECRET.decode())
    chunks.add(b"prVt", SECRET, after_idat=True)
    return encode_private_photo("PNG", pnginfo=chunks, **options)


def encode_private_tiled_tiff():
    tiles = [zlib.compress(IMAGE.convert("RGB").crop((x, 0, x + 96, 128)).tobytes()) for x in (0, 96)]
    tags = Image.Exif()
    tags.load(build_private_exif())
    tags.update({Base.ImageWidth: 192, Base.ImageLength: 128, Base.TileWidth: 96, Base.TileLength: 128})
    tags.update({Base.BitsPerSample: (8, 8, 8), Base.SamplesPerPixel: 3, Base.PhotometricInterpretation: 2})
    tags.update({Base.Compression: 8, Base.TileByteCounts: tuple(map(len, tiles))})
    tags[Base.TileOffsets] = 2048, 2048 + len(tiles[0])
    return tags.tobytes()[6:].ljust(2048, b"\0") + b"".join(tiles)


def encode_private_compressed_tiff(compression):
    return encode_private_photo("TIFF", compression=compression, exif=b"", description=SECRET.decode())


STRIPPED_ENCODERS = {
    "baseline.jpg": encode_private_jpeg,
    "progressive.jpg": partial(encode_private_jpeg, progressive=True, restart_marker_rows=1),
    "cmyk.jpg": partial(encode_private_jpeg, mode="CMYK"),
    "multi-picture.jpg": partial(encode_private_jpeg, "MPO", save_all=True),
    "alpha.png": partial(encode_private_png, mode="RGBA"),
    "animated.png": partial(encode_private_png, save_all=True),
    "alpha.webp": partial(encode_private_photo, "WEBP", "RGBA", method=0),
    "lossless.webp": partial(encode_private_photo, "WEBP", lossless=True, method=0),
    "pages.tif": partial(encode_private_photo, "TIFF", save_all=True),
    "big.tif": partial(encode_private_photo, "TIFF", big_tiff=True),
    "tiled.tif": encode_private_tiled_tiff,
    "lzw.tif": partial(encode_private_compressed_tiff, "tiff_lzw"),
    "jpeg.tif": partial(encode_private_compressed_tiff, "jpeg"),
    "alpha.heic": partial(encode_private_photo, "HEIF", "RGBA", thumbnails=[64], **HEIC_OPTIONS),
    "frames.heic": partial(encode_private_photo, "HEIF", save_all=True, **HEIC_OPTIONS),
    "tiled.heic": partial(encode_private_photo, "HEIF", tile_size=64, **HEIC_OPTIONS),
    "alpha.avif": partial(encode_private_photo, "AVIF", "RGBA", speed=10),
}
REENCODED_ENCODERS = {
    "animated.webp": partial(encode_private_photo, "WEBP", method=0, save_all=True),
    "animated.avif": partial(encode_private_photo, "AVIF", speed=10, save_all=True),
    "comment.gif": partial(encode_private_photo, "GIF", comment=SECRET),
    "trailer.bmp": partial(encode_private_photo, "BMP"),
    "comment.pgm": lambda: encode_private_photo("PPM", "L").replace(b"\n", b"\n#" + SECRET + b"\n", 1),
}
ENCODERS = STRIPPED_ENCODERS | REENCODED_ENCODERS


def assert_no_private_values(data):
    for value in (SECRET, struct.pack("<I", SECRET_ALTITUDE), struct.pack(">I", SECRET_ALTITUDE)):
        assert value not in data


def assert_photos_equal(actual, expected):
    np.testing.assert_array_equal(actual.image, expected.image)
    assert (actual.focal_length, actual.is_greyscale) == (expected.focal_length, expected.is_greyscale)


@pytest.mark.parametrize("name", ENCODERS)
def test_decode_photo_removes_metadata_and_preserves_decoded_values(name, monkeypatch):
    data = ENCODERS[name]()
    assert SECRET in data
    photo = decode_photo(data, name)
    assert_no_private_values(photo.data)
    reopened = decode_photo(photo.data, name)
    assert_photos_equal(reopened, photo)
    assert reopened.data == photo.data
    if name.endswith((".jpg", ".png", ".webp", ".heic", ".avif")) or name in ("pages.tif", "tiled.tif"):
        assert photo.image.shape == (192, 128, 3)
        assert photo.focal_length == pytest.approx(50.1 * 135.467 / 25.4)
    monkeypatch.setattr(images, "_load_stripped", lambda _data, original, _tags: (None, original))
    assert_photos_equal(photo, decode_photo(data, name))


@pytest.mark.parametrize("name", STRIPPED_ENCODERS)
def test_decode_photo_keeps_container_and_profile_and_drops_other_images(name):
    data = STRIPPED_ENCODERS[name]()
    stripped_data = decode_photo(data, name).data
    assert len(stripped_data) < len(data)
    original, stripped = Image.open(BytesIO(data)), Image.open(BytesIO(stripped_data))
    assert stripped.format == original.format.replace("MPO", "JPEG")
    assert stripped.info.get("icc_profile") == original.info.get("icc_profile")
    assert getattr(stripped, "n_frames", 1) == 1
    assert b"thmb" not in stripped_data


@pytest.mark.parametrize("name", ENCODERS)
def test_project_with_original_files_opens_and_is_saved_without_metadata(name, tmp_path):
    def read_members(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    data = ENCODERS[name]()
    photo = decode_photo(data, name)
    unstripped_photo = ProjectPhoto.from_photo(replace(photo, data=data), "photo-1", ())
    visit = Visit(observations=(FaceObservation(unstripped_photo),))
    write_project(tmp_path / "old.faceage", Project((Subject((visit,)),), visit.id))
    assert SECRET in read_members(tmp_path / "old.faceage")
    project = decode_project(project_schema.FORMAT.read(tmp_path / "old.faceage"))
    assert_photos_equal(project.photos["photo-1"], photo)
    write_project(tmp_path / "new.faceage", project)
    assert_no_private_values(read_members(tmp_path / "new.faceage"))


@pytest.mark.parametrize("name", STRIPPED_ENCODERS)
def test_decode_photo_data_round_trips_for_mutated_files_that_open(name):
    data = STRIPPED_ENCODERS[name]()
    for seed in range(MUTATION_COUNT):
        try:
            photo = decode_photo(mutate_bytes(data, seed), name)
        except FaceAgeError:
            continue
        assert_photos_equal(decode_photo(photo.data, name), photo)
