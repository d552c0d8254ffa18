"""Video encoding, as H.264 MP4 or GIF."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
import PIL.Image

from faceage_gui.core.arrays import Image
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.atomic import open_atomic

VIDEO_SUFFIXES = (".mp4", ".gif")
_BT709, _SRGB_TRANSFER, _LIMITED_RANGE = 1, 13, 1  # FFmpeg enum values
_H264_OPTIONS = {"crf": "17", "preset": "veryfast"}
_PALETTE_SAMPLE_SIDE_PX = 160
_PALETTE_SAMPLE_FRAME_COUNT = 12


def write_video(path: Path, frames: Iterable[Image], fps: int = 25) -> None:
    """Encode `frames`, each (H, W, 3) uint8 of one size. If the iterator raises, nothing is written."""
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        raise FaceAgeError(f"{path}: a video's name must end in one of {', '.join(VIDEO_SUFFIXES)}")
    with open_atomic(path) as stream:
        (_write_mp4 if path.suffix.lower() == ".mp4" else _write_gif)(stream, iter(frames), fps)


def _write_mp4(stream: BinaryIO, frames: Iterator[Image], fps: int) -> None:
    import av

    first_frame = next(frames)
    height, width = first_frame.shape[:2]
    even_padding = ((0, height % 2), (0, width % 2), (0, 0))  # chroma is subsampled by 2
    # faststart moves the moov box before the media data. FFmpeg reopens the file for that, so it needs the path.
    with av.open(str(stream.name), "w", format="mp4", container_options={"movflags": "+faststart"}) as container:
        track = container.add_stream("libx264", rate=fps, options=_H264_OPTIONS)
        assert isinstance(track, av.VideoStream)
        codec = track.cctx
        codec.width, codec.height, codec.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        # Players infer the colour space of an untagged video from its size, and an error is visible on skin.
        codec.colorspace, codec.color_primaries = _BT709, _BT709
        codec.color_trc, codec.color_range = _SRGB_TRANSFER, _LIMITED_RANGE
        for image in chain([first_frame], frames):
            frame = av.VideoFrame.from_ndarray(np.pad(image, even_padding, "edge"), "rgb24")
            yuv_frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")
            container.mux(track.encode(yuv_frame))
        container.mux(track.encode())


def _write_gif(stream: BinaryIO, frames: Iterator[Image], fps: int) -> None:
    """Encode with one global palette, because per-frame palettes flicker."""
    images = list(frames)
    pixel_stride = max(1, max(images[0].shape) // _PALETTE_SAMPLE_SIDE_PX)
    frame_stride = max(1, len(images) // _PALETTE_SAMPLE_FRAME_COUNT)
    sample = np.vstack([image[::pixel_stride, ::pixel_stride] for image in images[::frame_stride]])
    palette = PIL.Image.fromarray(sample).quantize(255, PIL.Image.Quantize.MEDIANCUT)
    first_frame, *other_frames = (PIL.Image.fromarray(image).quantize(palette=palette) for image in images)
    duration_ms = round(100 / fps) * 10  # GIF stores centiseconds
    first_frame.save(
        stream, "GIF", save_all=True, append_images=other_frames, duration=duration_ms, loop=0, optimize=False
    )
