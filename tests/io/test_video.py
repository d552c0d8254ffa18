import struct

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageSequence

from faceage_gui.core.errors import Cancelled
from faceage_gui.io.video import write_video

COLOURS = [(224, 160, 130), (90, 60, 40), (40, 180, 60)]


def generate_frames():
    return (np.full((45, 63, 3), colour, np.uint8) for colour in COLOURS)


def test_write_video_mp4_preserves_colours_at_odd_size(tmp_path):
    write_video(tmp_path / "a.mp4", generate_frames(), fps=10)
    video = cv2.VideoCapture(str(tmp_path / "a.mp4"))
    assert (video.get(cv2.CAP_PROP_FPS), video.get(cv2.CAP_PROP_FRAME_COUNT)) == (10, 3)
    np.testing.assert_allclose([video.read()[1][20, 30, ::-1] for _ in COLOURS], np.array(COLOURS, float), atol=4)


def test_write_video_mp4_has_moov_box_before_media_data(tmp_path):
    write_video(tmp_path / "a.mp4", generate_frames())
    content, offset, box_types = (tmp_path / "a.mp4").read_bytes(), 0, []
    while offset < len(content):
        box_size, box_type = struct.unpack_from(">I4s", content, offset)
        assert box_size >= 8
        box_types.append(box_type)
        offset += box_size
    assert box_types[:2] == [b"ftyp", b"moov"]
    assert b"mdat" in box_types


def test_write_video_gif_loops(tmp_path):
    write_video(tmp_path / "a.gif", generate_frames())
    with Image.open(tmp_path / "a.gif") as video:
        assert (video.info["loop"], video.info["duration"]) == (0, 40)
        assert [frame.convert("RGB").getpixel((9, 9)) for frame in ImageSequence.Iterator(video)] == COLOURS


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_write_video_writes_nothing_when_cancelled(name, tmp_path):
    def generate_frames_then_cancel():
        yield from generate_frames()
        raise Cancelled

    with pytest.raises(Cancelled):
        write_video(tmp_path / name, generate_frames_then_cancel())
    assert not list(tmp_path.iterdir())


def test_write_video_writes_no_date_path_or_comment(tmp_path):
    for name in ("a.mp4", "a.gif"):
        write_video(tmp_path / name, generate_frames())
        assert tmp_path.name.encode() not in (tmp_path / name).read_bytes()
    with av.open(tmp_path / "a.mp4") as container:
        keys = container.metadata.keys() | container.streams.video[0].metadata.keys()
    brand_keys = {"major_brand", "minor_version", "compatible_brands"}
    assert keys <= brand_keys | {"encoder", "handler_name", "language", "vendor_id"}
    with Image.open(tmp_path / "a.gif") as video:
        assert video.info.keys() <= {"version", "background", "loop", "duration", "extension"}
