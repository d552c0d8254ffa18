"""Writers for the image encodings that cameras, scanners and editors produce."""

import struct
from functools import partial

import cv2
import numpy as np
import pillow_heif
from PIL import Image

# The primaries' XYZ under D50, one per column, as in ICC profiles.
SRGB_PRIMARIES = np.array([[0.43607, 0.38515, 0.14307], [0.22249, 0.71687, 0.06061], [0.01392, 0.09708, 0.71410]])
ADOBE_RGB_PRIMARIES = np.array([[0.60974, 0.20528, 0.14919], [0.31111, 0.62567, 0.06322], [0.01947, 0.06087, 0.74457]])
DISPLAY_P3_PRIMARIES = np.array(
    [[0.51512, 0.29198, 0.15710], [0.24120, 0.69225, 0.06657], [-0.00105, 0.04189, 0.78407]]
)
ORIENTATION_TRANSFORMS = {
    1: lambda p: p,
    2: np.fliplr,
    3: lambda p: np.rot90(p, 2),
    4: np.flipud,
    5: lambda p: p.swapaxes(0, 1),
    6: np.rot90,
    7: lambda p: np.rot90(p, 2).swapaxes(0, 1),
    8: lambda p: np.rot90(p, -1),
}
JPEG_OPTIONS = {"quality": 98, "subsampling": 0}


def build_icc_profile(primaries, gamma):
    def encode_xyz(values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *np.round(np.array(values) * 65536).astype(int))

    white_point = encode_xyz((0.9642, 1, 0.8249))
    tags = {b"wtpt": white_point}
    for name, column in zip((b"r", b"g", b"b"), primaries.T, strict=True):
        tags[name + b"XYZ"] = encode_xyz(column)
        tags[name + b"TRC"] = b"curv\0\0\0\0" + struct.pack(">IHxx", 1, round(gamma * 256))
    table, body, body_offset = b"", b"", 132 + 12 * len(tags)
    for name, data in tags.items():
        table += struct.pack(">4sII", name, body_offset + len(body), len(data))
        body += data
    header = (
        struct.pack(">I4xI12s12x4s28x", body_offset + len(body), 0x02100000, b"mntrRGB XYZ ", b"acsp") + white_point[8:]
    )
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def convert_to_linear_rgb(image, primaries):
    level = image / 255
    linear = np.where(level > 0.04045, ((level + 0.055) / 1.055) ** 2.4, level / 12.92)
    return (linear @ (np.linalg.inv(primaries) @ SRGB_PRIMARIES).T).clip(0, 1)


def write_plain_photo(image, path, mode="RGB", **options):
    pillow_heif.register_heif_opener()
    Image.fromarray(np.ascontiguousarray(image)).convert(mode).save(path, **options)


def write_oriented_photo(image, path, orientation, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    write_plain_photo(ORIENTATION_TRANSFORMS[orientation](image), path, exif=exif.tobytes(), **options)


def write_wide_gamut_photo(image, path, primaries, **options):
    encoded = np.round(convert_to_linear_rgb(image, primaries) ** (1 / 2.2) * 255).astype(np.uint8)
    write_plain_photo(encoded, path, icc_profile=build_icc_profile(primaries, 2.2), **options)


def write_nclx_p3_photo(image, path):
    """Write a HEIC that has an nclx box instead of an ICC profile."""
    linear = convert_to_linear_rgb(image, DISPLAY_P3_PRIMARIES)
    encoded = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, linear * 12.92)
    nclx_options = {
        "color_primaries": 12,
        "transfer_characteristics": 13,
        "matrix_coefficients": 6,
        "full_range_flag": 1,
    }
    write_plain_photo(np.round(encoded * 255).astype(np.uint8), path, **HEIC_OPTIONS, **nclx_options)


def write_16_bit_photo(image, path):
    cv2.imwrite(str(path), (image[..., ::-1] if image.ndim == 3 else image).astype(np.uint16) * 257)


def write_palette_photo(image, path):
    Image.fromarray(image).quantize(256).save(path)


HEIC_OPTIONS = {"quality": 90, "chroma": 444, "enc_params": {"preset": "ultrafast"}}
COLOUR_WRITERS = {
    "plain.png": write_plain_photo,
    "alpha.png": partial(write_plain_photo, mode="RGBA"),
    "palette.png": write_palette_photo,
    "16-bit.png": write_16_bit_photo,
    "adobe.png": partial(write_wide_gamut_photo, primaries=ADOBE_RGB_PRIMARIES),
    "baseline.JPG": partial(write_plain_photo, **JPEG_OPTIONS),
    "progressive.jpg": partial(write_plain_photo, progressive=True, **JPEG_OPTIONS),
    "cmyk.jpg": partial(write_plain_photo, mode="CMYK", **JPEG_OPTIONS),
    "p3.jpg": partial(write_wide_gamut_photo, primaries=DISPLAY_P3_PRIMARIES, **JPEG_OPTIONS),
    "broken-profile.jpg": partial(write_plain_photo, icc_profile=b"not a profile", **JPEG_OPTIONS),
    "really-a-png.jpg": partial(write_plain_photo, format="PNG"),
    **{
        f"orientation-{n}.jpg": partial(write_oriented_photo, orientation=n, **JPEG_OPTIONS)
        for n in ORIENTATION_TRANSFORMS
    },
    "sideways.png": partial(write_oriented_photo, orientation=6),
    "plain.heic": partial(write_plain_photo, **HEIC_OPTIONS),
    "sideways.heic": partial(write_oriented_photo, orientation=6, **HEIC_OPTIONS),
    "p3.heic": partial(write_wide_gamut_photo, primaries=DISPLAY_P3_PRIMARIES, **HEIC_OPTIONS),
    "p3-by-number.heic": write_nclx_p3_photo,
    "sideways.avif": partial(write_oriented_photo, orientation=8, quality=95, subsampling="4:4:4", speed=10),
    "lossless.webp": partial(write_plain_photo, lossless=True, method=0),
    "sideways.webp": partial(write_oriented_photo, orientation=8, lossless=True, method=0),
    "lzw.tif": partial(write_plain_photo, compression="tiff_lzw"),
    "16-bit.tiff": write_16_bit_photo,
    "cmyk.tif": partial(write_plain_photo, mode="CMYK"),
    "sideways.tif": partial(write_oriented_photo, orientation=6),
    "plain.bmp": write_plain_photo,
    "a b 顔 лицо وجه.png": write_plain_photo,
}
GREYSCALE_WRITERS = {
    "grey.png": partial(write_plain_photo, mode="L"),
    "grey-alpha.png": partial(write_plain_photo, mode="LA"),
    "grey-16-bit.png": write_16_bit_photo,
    "grey-16-bit.tif": write_16_bit_photo,
    "grey.jpg": partial(write_plain_photo, mode="L", quality=98),
    "grey-as-rgb.jpg": partial(write_plain_photo, **JPEG_OPTIONS),
    "grey.heic": partial(write_plain_photo, **HEIC_OPTIONS),
}
