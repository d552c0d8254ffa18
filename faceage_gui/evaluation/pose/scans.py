"""Textured scans as test subjects, with face-mesh landmarks ray-cast on to their surface."""

from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection.detector import FaceDetector
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.ppls.head import LANDMARK_INDICES
from faceage_gui.core.ppls.views import ViewRenderer, create_view_camera
from faceage_gui.core.render.draw import cast_rays, composite_on_background, draw_head
from faceage_gui.io.images import read_photo

_RENDER_SIZE_PX = (640, 640)
_FRAME_HEIGHT_MM = 420.0
_BACKGROUND_COLOUR = (128, 128, 128)


def find_textured_scans(directory: Path) -> list[Path]:
    """Return the `scan.npz` files under `directory` that have a texture."""
    return [path for path in sorted(directory.glob("*/scan.npz")) if "texture_file" in np.load(path)]


def load_scan_subject(path: Path, detector: FaceDetector, face_centre: FloatArray) -> ViewRenderer:
    """Load a scan with its landmark centroid at `face_centre` (3,) mm, so that all heads share a pivot."""
    with np.load(path) as scan:
        vertices, triangles, uv = scan["vertices_mm"].astype(float), scan["triangles"], scan["uv"]
        texture = read_photo(path.with_name(str(scan["texture_file"]))).image
    mesh = HeadMesh(triangles, uv * (1, -1) + (0, 1), triangles, np.arange(len(vertices)), {})
    camera = Camera.from_framing(_RENDER_SIZE_PX, Pose(), _FRAME_HEIGHT_MM)
    rendering = draw_head(vertices, mesh, camera, _RENDER_SIZE_PX, texture)
    detections = detector.detect_faces(composite_on_background(rendering, _BACKGROUND_COLOUR))
    if not detections or detections[0].points is None:
        raise FaceAgeError(f"{path}: no face found on the scan")
    surface_points = cast_rays(detections[0].points[LANDMARK_INDICES, :2], vertices, triangles, camera)
    landmarks = surface_points.interpolate_values(vertices)
    translation = face_centre - landmarks.mean(axis=0)
    return ViewRenderer(vertices + translation, mesh, landmarks + translation, create_view_camera(), texture)
