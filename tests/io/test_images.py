import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.ExifTags import IFD, Base

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.images import decode_photo, read_photo, read_photo_size, read_pixel_count, write_image
from support.mutation import count_rejected_mutations
from support.photo_encodings import COLOUR_WRITERS, GREYSCALE_WRITERS, JPEG_OPTIONS, write_plain_photo

pytestmark = pytest.mark.filterwarnings(r"ignore:::PIL\..*")

FILE_NAMES = ["baseline.JPG", "progressive.jpg", "adobe.png", "sideways.heic", "sideways.avif", "sideways.webp"]
FILE_NAMES += ["lzw.tif", "sideways.tif", "plain.bmp", "orientation-6.jpg"]


@pytest.fixture(scope="module")
def image():
    """Saturated patches, so that a missed profile or orientation gives a large error."""
    patches = np.random.default_rng(0).integers(40, 256, (4, 6, 3), np.uint8)
    return cv2.resize(patches, (96, 64), interpolation=cv2.INTER_NEAREST)


@pytest.mark.parametrize("name", COLOUR_WRITERS)
def test_read_photo_returns_upright_srgb_for_every_encoding(name, image, tmp_path):
    COLOUR_WRITERS[name](image, tmp_path / name)
    photo = read_photo(tmp_path / name)
    assert np.abs(photo.image.astype(int) - image).mean() < 1
    assert not photo.is_greyscale
    assert read_photo_size(tmp_path / name) == (96, 64)
    assert read_pixel_count(tmp_path / name) == read_pixel_count(photo.data) == 96 * 64
    assert np.array_equal(decode_photo(photo.data, photo.name).image, photo.image)


@pytest.mark.parametrize("name", GREYSCALE_WRITERS)
def test_read_photo_detects_greyscale(name, image, tmp_path):
    GREYSCALE_WRITERS[name](image[..., 0], tmp_path / name)
    photo = read_photo(tmp_path / name)
    assert photo.is_greyscale
    assert not np.ptp(photo.image, axis=2).any()
    assert np.abs(photo.image[..., 0].astype(int) - image[..., 0]).mean() < 1


def test_read_photo_with_small_colour_patch_is_not_greyscale(tmp_path):
    image = np.full((400, 400, 3), 128, np.uint8)
    image[3:9, 3:9] = (220, 160, 130)
    write_image(tmp_path / "a.png", image)
    assert not read_photo(tmp_path / "a.png").is_greyscale


def test_read_photo_composites_alpha_over_white(tmp_path):
    write_image(tmp_path / "a.png", np.array([[[200, 0, 0, 255], [200, 0, 0, 0], [0, 0, 0, 128]]], np.uint8))
    assert read_photo(tmp_path / "a.png").image.tolist() == [[[200, 0, 0], [255, 255, 255], [127, 127, 127]]]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, None),
        ({Base.FocalLengthIn35mmFilm: 54}, 144),
        ({Base.FocalLengthIn35mmFilm: 54, Base.ExifImageWidth: 6000, Base.ExifImageHeight: 4000}, 144),
        ({Base.FocalLengthIn35mmFilm: 54, Base.ExifImageWidth: 4000, Base.ExifImageHeight: 3000}, None),
        ({Base.FocalLengthIn35mmFilm: 0}, None),
        ({Base.FocalLength: 50.0}, None),
        ({Base.FocalLength: 50.0, Base.FocalPlaneXResolution: 40.0, Base.FocalPlaneResolutionUnit: 3}, 200),
    ],
)
def test_read_photo_converts_focal_length_to_pixels(tags, expected, image, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update(tags)
    Image.fromarray(image).save(tmp_path / "a.jpg", exif=exif)
    assert read_photo(tmp_path / "a.jpg").focal_length == pytest.approx(expected)


@pytest.mark.parametrize("size", [(15_000, 14_000), (30_000, 30_000), (40_000, 10)])
def test_read_photo_rejects_oversized_header(size, image, tmp_path):
    write_image(tmp_path / "a.png", image)
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", *size)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(FaceAgeError, match=r"a\.png.*200 megapixels"):
        read_photo(tmp_path / "a.png")


@pytest.mark.parametrize("name", FILE_NAMES)
def test_decode_photo_rejects_truncated_data(name, image, tmp_path, capfd):
    noise = np.random.default_rng(0).integers(0, 40, image.shape, np.uint8)
    COLOUR_WRITERS[name](image - noise, tmp_path / name)
    data = (tmp_path / name).read_bytes()
    with pytest.raises(FaceAgeError, match="damaged"):
        decode_photo(data[: len(data) * 4 // 5], name)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", FILE_NAMES)
def test_read_photo_raises_only_faceage_error_on_mutated_data(name, image, tmp_path, capfd):
    COLOUR_WRITERS[name](image, tmp_path / name)
    assert count_rejected_mutations(tmp_path / name, read_photo)
    assert capfd.readouterr().err == ""


def test_read_photo_names_cause_for_non_photo(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.jpg").write_text("hello")
    for name, cause in {
        "empty.jpg": "not a photo",
        "text.jpg": "not a photo",
        "no.jpg": "no such",
        "": "not a file",
    }.items():
        with pytest.raises(FaceAgeError, match=cause):
            read_photo(tmp_path / name)


@pytest.mark.parametrize("name", ["a.png", "a.JPG"])
def test_write_image_writes_no_metadata(name, image, tmp_path):
    write_image(tmp_path / name, image)
    with Image.open(tmp_path / name) as written:
        assert np.abs(np.asarray(written, int) - image).mean() < 1
        assert not [key for key in written.info if not key.startswith("jfif")]


def build_focal_plane_tags(sensor_width_mm, capture_width=None):
    """A 50 mm lens on a 3:2 sensor that is 960 pixels wide."""
    tags = {Base.FocalLength: 50.0, Base.FocalPlaneXResolution: 960 / sensor_width_mm * 25.4}
    if capture_width:
        tags |= {Base.ExifImageWidth: capture_width, Base.ExifImageHeight: capture_width * 2 // 3}
    return tags


EDITOR_TAGS = {Base.Software: "Editor"}
ZOOM_TAGS = {Base.FocalLengthIn35mmFilm: 54, Base.DigitalZoomRatio: 2.0}
FOCAL_LENGTH_CASES = {
    "full frame": ((960, 640), EDITOR_TAGS, build_focal_plane_tags(36, 960), 50 * 960 / 36),
    "APS-C portrait": ((640, 960), {}, build_focal_plane_tags(22.3, 960), 50 * 960 / 22.3),
    "resized, capture size kept": ((192, 128), EDITOR_TAGS, build_focal_plane_tags(22.3, 960), 50 * 192 / 22.3),
    "resized, capture size in first IFD": (
        (192, 128),
        {Base.ImageWidth: 960, Base.ImageLength: 640},
        build_focal_plane_tags(36, 192),
        50 * 192 / 36,
    ),
    "resized, capture size overwritten": ((192, 128), {}, build_focal_plane_tags(36, 192), None),
    "resized, capture size removed": ((480, 320), {}, build_focal_plane_tags(36), None),
    "full frame resized to APS-C": ((600, 400), EDITOR_TAGS, build_focal_plane_tags(36, 600), None),
    "cropped, capture size kept": ((640, 640), {}, build_focal_plane_tags(36, 960), None),
    "cropped to 4:5": ((80, 100), {}, {Base.FocalLengthIn35mmFilm: 26}, None),
    "digital zoom": ((96, 64), {}, ZOOM_TAGS, None),
    "digital zoom in equivalent focal length": ((96, 64), {Base.Make: "Apple"}, ZOOM_TAGS, 144),
    "digital zoom unused": ((96, 64), {}, ZOOM_TAGS | {Base.DigitalZoomRatio: 0.0}, 144),
}


@pytest.mark.parametrize("case", FOCAL_LENGTH_CASES)
def test_read_photo_corrects_or_discards_focal_length_after_resize_crop_or_zoom(case, tmp_path):
    size, first_ifd_tags, exif_ifd_tags, expected = FOCAL_LENGTH_CASES[case]
    exif = Image.Exif()
    exif.update({**first_ifd_tags, IFD.Exif: exif_ifd_tags})
    Image.new("RGB", size).save(tmp_path / "a.jpg", exif=exif)
    photo = read_photo(tmp_path / "a.jpg")
    assert photo.focal_length == pytest.approx(expected)
    assert decode_photo(photo.data, photo.name).focal_length == photo.focal_length


def test_read_photo_opens_avif_with_generic_major_brand(image, tmp_path):
    COLOUR_WRITERS["sideways.avif"](image, tmp_path / "a.avif")
    data = (tmp_path / "a.avif").read_bytes()
    photo = decode_photo(data[:8] + b"mif1" + data[12:], "a.avif")
    np.testing.assert_array_equal(photo.image, read_photo(tmp_path / "a.avif").image)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_read_photo_ignores_damaged_exif(name, image, tmp_path):
    write_plain_photo(image, tmp_path / name, exif=b"Exif\0\0not a TIFF header", **JPEG_OPTIONS)
    assert np.abs(read_photo(tmp_path / name).image.astype(int) - image).mean() < 1


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_read_photo_applies_orientation_despite_tag_of_wrong_type(name, image, tmp_path):
    entries = struct.pack(">HHIH2xHHI4s", Base.Orientation, 3, 1, 6, Base.XResolution, 2, 4, b"abc")
    write_plain_photo(np.rot90(image), tmp_path / name, exif=b"Exif\0\0MM\0*\0\0\0\x08\0\2" + entries + bytes(4))
    assert read_photo(tmp_path / name).image.shape == image.shape


def test_read_pixel_count_does_not_decode(image, tmp_path):
    write_image(tmp_path / "a.png", image)
    data = (tmp_path / "a.png").read_bytes()
    assert read_pixel_count(data[: data.index(b"IDAT") + 4]) == 96 * 64
    with pytest.raises(FaceAgeError, match=r"b\.png: not a photo"):
        read_pixel_count(b"text", "b.png")


@pytest.mark.parametrize("suffix", [".heic", ".avif"])
@pytest.mark.parametrize(
    ("code_point", "signals"), [(16, (0, 0.38, 0.58, 1)), (18, (0, 0.38, 0.75, 1))], ids=["pq", "hlg"]
)
def test_read_photo_tone_maps_hdr_reference_levels(code_point, signals, suffix, tmp_path):
    """`signals` are black, BT.2408's grey card (26 nits) and reference white (203 nits), and the peak."""
    path, levels = tmp_path / f"a{suffix}", np.rint(255 * np.array([signals])).astype(np.uint8)
    options = {"transfer_characteristics": 13, "color_primaries": 1, "matrix_coefficients": 6, "full_range_flag": 1}
    write_plain_photo(np.kron(levels, np.ones((64, 32), np.uint8)), path, quality=95, **options)
    data = path.read_bytes()
    offset = data.index(b"colrnclx") + 8
    path.write_bytes(data[:offset] + struct.pack(">HH", 9, code_point) + data[offset + 4 :])
    photo = read_photo(path)
    np.testing.assert_allclose(photo.image[32, 16::32, 1], [0, 100, 248, 255], atol=3)
    assert np.array_equal(decode_photo(photo.data, photo.name).image, photo.image)


def test_read_photo_without_enough_memory_does_not_call_photo_damaged(sample_path, monkeypatch):
    def raise_memory_error(*_, **__):
        raise MemoryError

    monkeypatch.setattr(ImageOps, "exif_transpose", raise_memory_error)
    with pytest.raises(FaceAgeError, match="needs more memory"):
        read_photo(sample_path)
