"""In-place per-pixel kernels that apply effect layers to the region of an image whose corner is (`top`, `left`).

Layers are (h, K, w), and each row goes through several simple loops, so that the compiler can vectorise them.
"""

import numpy as np
from numba import njit

from faceage_gui.core.arrays import FloatArray, Image, IndexArray
from faceage_gui.core.imaging.colour import BLACK_LEVEL

QUANTISATION_SCALE = 100.0
"""Layers are int8: weights and log gains in hundredths, hair colour offsets in units of 2 levels."""
SUBPIXEL_SCALE = 64
MAX_GAIN_MAP_SIDE = 500
"""Pixels. Coordinates in units of 1 / `SUBPIXEL_SCALE` pixel must fit int16."""
_SPOT_RED_TINT, _SPOT_BLUE_TINT, _CREASE_TINT = 0.25, 0.3, 0.12
_DESATURATION_PER_LOG_GAIN, _MAX_DESATURATION = 2.2, 0.75
_LUMA_RED, _LUMA_GREEN, _LUMA_BLUE = 0.35, 0.5, 0.15
_STREAK_CONTRAST, _NEUTRAL_PRIORITY, _MAX_HAIR_WEIGHT = 1.3, 0.55, 1.15
f32 = np.float32
_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_kernel
def _apply_log_gain(level: f32, log_gain: f32) -> f32:
    """Multiply `level`, offset by `BLACK_LEVEL`, by a polynomial approximation of exp(`log_gain`)."""
    x = log_gain * f32(0.125)
    x = f32(1) + x * (f32(1) + x * f32(0.5))
    x *= x
    x *= x
    return (level + f32(BLACK_LEVEL)) * x * x - f32(BLACK_LEVEL)


@_kernel
def _round_to_uint8(value: f32) -> np.uint8:
    value = value if value > f32(0) else f32(0)
    return np.uint8(np.int32((value if value < f32(255) else f32(255)) + f32(0.5)))


@_kernel
def _sample_gain_row(gain_map: FloatArray, coordinates: IndexArray, skin: IndexArray, gains: FloatArray) -> None:
    """Sample `gain_map` bilinearly at the fixed-point `coordinates` (w, 2) into `gains` (4, w), where `skin` > 0."""
    values, width, height = gain_map.reshape(-1), gain_map.shape[1], gain_map.shape[0]
    x_stride, y_stride, one = np.uint64(4), np.uint64(4 * width), f32(1)
    gains[:] = 0
    for x in range(len(skin)):
        fixed_x, fixed_y = np.uint32(coordinates[x, 0]), np.uint32(coordinates[x, 1])
        if fixed_x < (width - 1) * SUBPIXEL_SCALE and fixed_y < (height - 1) * SUBPIXEL_SCALE and skin[x] > 0:
            base_index = np.uint64(4 * (fixed_y // SUBPIXEL_SCALE * width + fixed_x // SUBPIXEL_SCALE))
            s = f32(fixed_x % SUBPIXEL_SCALE) / f32(SUBPIXEL_SCALE)
            t = f32(fixed_y % SUBPIXEL_SCALE) / f32(SUBPIXEL_SCALE)
            a, b, c, d = (one - s) * (one - t), s * (one - t), (one - s) * t, s * t
            for channel in range(4):
                i = base_index + np.uint64(channel)
                gains[channel, x] = (
                    a * values[i]
                    + b * values[i + x_stride]
                    + c * values[i + y_stride]
                    + d * values[i + y_stride + x_stride]
                )


@_kernel
def _accumulate_rejuvenation(
    gains: FloatArray,
    luminance_gain: FloatArray,
    featureless: IndexArray,
    layers: IndexArray,
    smoothing: f32,
    beard_removal: f32,
    stubble_removal: f32,
) -> None:
    """Accumulate smoothing and beard removal into one row's `gains` (4, w) and `luminance_gain` (w,)."""
    red, green, blue, scale = gains[0], gains[1], gains[2], f32(2 / QUANTISATION_SCALE)
    for x in range(len(luminance_gain)):
        removal = max(beard_removal * f32(layers[1, x]), stubble_removal * f32(layers[2, x]))
        luminance_gain[x] = -smoothing * f32(layers[0, x]) * (f32(1) - removal)
        gains[3, x] = max(gains[3, x], removal, smoothing * f32(featureless[x]))
    for x in range(len(luminance_gain)):
        removal = max(beard_removal * f32(layers[1, x]), stubble_removal * f32(layers[2, x]))
        red[x] += removal * (scale * f32(layers[3, x]) - red[x])
        green[x] += removal * (scale * f32(layers[4, x]) - green[x])
        blue[x] += removal * (scale * f32(layers[5, x]) - blue[x])


@_kernel
def _accumulate_ageing(
    gains: FloatArray,
    luminance_gain: FloatArray,
    desaturation: FloatArray,
    layers: IndexArray,
    strengths: FloatArray,
    tint: f32,
) -> None:
    """Accumulate wrinkles, spots and facial hair greying into one row's gains and `desaturation` (w,)."""
    crease_strength, early_strength, late_strength, spot_strength, stubble_strength, brow_strength = strengths
    red, green, blue = gains[0], gains[1], gains[2]
    for x in range(len(luminance_gain)):
        wrinkle = (
            crease_strength * f32(layers[0, x]) + early_strength * f32(layers[1, x]) + late_strength * f32(layers[2, x])
        )
        spot = spot_strength * f32(layers[3, x])
        luminance_gain[x] += wrinkle - spot
        # Subsurface scattering makes creases redder; spots are brown.
        red[x] += tint * (f32(_SPOT_RED_TINT) * spot - f32(_CREASE_TINT) * wrinkle)
        blue[x] += tint * (f32(_CREASE_TINT) * wrinkle - f32(_SPOT_BLUE_TINT) * spot)
    for x in range(len(luminance_gain)):
        greying_gain = f32(2) * stubble_strength * f32(layers[4, x]) + brow_strength * f32(layers[5, x])
        luminance_gain[x] += max(greying_gain - max(green[x], f32(0)), f32(0))
        desaturation[x] = min(f32(_DESATURATION_PER_LOG_GAIN) * greying_gain, f32(_MAX_DESATURATION))


@_kernel
def _apply_row_gains(
    image_row: Image,
    gains: FloatArray,
    luminance_gain: FloatArray,
    desaturation: FloatArray,
    skin: IndexArray,
    fine_detail: IndexArray,
) -> None:
    for x in range(len(luminance_gain)):
        weight = f32(1 / QUANTISATION_SCALE) * f32(skin[x])
        common_gain = luminance_gain[x] - min(gains[3, x], f32(1)) * f32(1 / QUANTISATION_SCALE) * f32(fine_detail[x])
        red = _apply_log_gain(f32(image_row[3 * x]), weight * (gains[0, x] + common_gain))
        green = _apply_log_gain(f32(image_row[3 * x + 1]), weight * (gains[1, x] + common_gain))
        blue = _apply_log_gain(f32(image_row[3 * x + 2]), weight * (gains[2, x] + common_gain))
        grey_weight = weight * desaturation[x]
        luma = f32(_LUMA_RED) * red + f32(_LUMA_GREEN) * green + f32(_LUMA_BLUE) * blue
        image_row[3 * x] = _round_to_uint8(red + grey_weight * (luma - red))
        image_row[3 * x + 1] = _round_to_uint8(green + grey_weight * (luma - green))
        image_row[3 * x + 2] = _round_to_uint8(blue + grey_weight * (luma - blue))


@_kernel
def apply_skin_effects(
    image: Image,
    top: int,
    left: int,
    common_layers: IndexArray,
    sample_coordinates: IndexArray,
    skin_gain: FloatArray,
    rejuvenation_layers: IndexArray,
    rejuvenation_strengths: FloatArray,
    ageing_layers: IndexArray,
    ageing_strengths: FloatArray,
    is_colour: bool,
) -> None:
    """Apply `skin_gain` and the weighted layers of `SkinDecomposition` to `image`.

    `common_layers` are the skin matte, the featureless mask and the fine detail.
    """
    width = common_layers.shape[2]
    gains = np.empty((4, width), np.float32)
    luminance_gain, desaturation = np.empty(width, np.float32), np.zeros(width, np.float32)
    rejuvenation_strengths = rejuvenation_strengths / f32(QUANTISATION_SCALE)
    ageing_strengths = ageing_strengths / f32(QUANTISATION_SCALE)
    rows = image.reshape(len(image), -1)
    for y in range(len(common_layers)):
        _sample_gain_row(skin_gain, sample_coordinates[y], common_layers[y, 0], gains)
        luminance_gain[:] = 0
        if rejuvenation_strengths.any():
            _accumulate_rejuvenation(
                gains,
                luminance_gain,
                common_layers[y, 1],
                rejuvenation_layers[y],
                rejuvenation_strengths[0],
                rejuvenation_strengths[1],
                rejuvenation_strengths[2],
            )
        if ageing_strengths.any():
            _accumulate_ageing(gains, luminance_gain, desaturation, ageing_layers[y], ageing_strengths, f32(is_colour))
        _apply_row_gains(
            rows[top + y][3 * left :], gains, luminance_gain, desaturation, common_layers[y, 0], common_layers[y, 2]
        )


@_kernel
def apply_hair_greying(image: Image, top: int, left: int, hair_layers: IndexArray, greying_fraction: f32) -> None:
    """Grey the hair, or repigment it if `greying_fraction` < 0. `hair_layers` (h, 7, w) are the `GreyingLayers`."""
    first_layer, fraction = (0, greying_fraction) if greying_fraction > 0 else (3, -greying_fraction)
    streak_contrast = f32(_STREAK_CONTRAST) * min(fraction, f32(1)) * (f32(1) - min(fraction, f32(1)))
    rows = image.reshape(len(image), -1)
    for y in range(len(hair_layers)):
        image_row, priorities = rows[top + y][3 * left :], hair_layers[y, 6]
        red, green, blue = hair_layers[y, first_layer], hair_layers[y, first_layer + 1], hair_layers[y, first_layer + 2]
        for x in range(len(priorities)):
            priority = f32(priorities[x]) * f32(1 / QUANTISATION_SCALE) - f32(_NEUTRAL_PRIORITY)
            weight = f32(2) * min(max(fraction + streak_contrast * priority, f32(0)), f32(_MAX_HAIR_WEIGHT))
            image_row[3 * x] = _round_to_uint8(f32(image_row[3 * x]) + weight * f32(red[x]))
            image_row[3 * x + 1] = _round_to_uint8(f32(image_row[3 * x + 1]) + weight * f32(green[x]))
            image_row[3 * x + 2] = _round_to_uint8(f32(image_row[3 * x + 2]) + weight * f32(blue[x]))


@_kernel
def apply_upsampled_difference(
    image: Image, top: int, left: int, shape: IndexArray, before: Image, after: Image, detail_attenuation: Image
) -> None:
    """Add the bilinearly upsampled difference between `before` and `after` to a region of `image` with `shape`.

    The region's finer detail is preserved, reduced by `detail_attenuation` (0..255).
    """
    height, width = detail_attenuation.shape
    row = np.empty((width + 1, 4), np.float32)
    coordinates = np.maximum((np.arange(shape[1]) + 0.5) * width / shape[1] - 0.5, 0)
    columns = coordinates.astype(np.uint32)
    column_weights = (coordinates - columns).astype(np.float32)
    for y in range(shape[0]):
        source_y = max((y + 0.5) * height / shape[0] - 0.5, 0)
        row[:] = 0
        upper, lower = int(source_y), min(int(source_y) + 1, height - 1)
        for row_index, row_weight in ((upper, f32(1 - source_y % 1)), (lower, f32(source_y % 1))):
            for x in range(width):
                retention = f32(1) - f32(detail_attenuation[row_index, x]) / f32(255)
                row[x, 3] += row_weight * retention
                for channel in range(3):
                    row[x, channel] += row_weight * (
                        f32(after[row_index, x, channel]) - retention * f32(before[row_index, x, channel])
                    )
        row[width] = row[width - 1]
        image_row = image[top + y, left:]
        for x in range(shape[1]):
            first, second, weight = columns[x], columns[x] + np.uint32(1), column_weights[x]
            retention = row[first, 3] + weight * (row[second, 3] - row[first, 3])
            for channel in range(3):
                offset = row[first, channel] + weight * (row[second, channel] - row[first, channel])
                image_row[x, channel] = _round_to_uint8(retention * f32(image_row[x, channel]) + offset)
