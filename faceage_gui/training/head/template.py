"""The template mesh shared by all heads, with the adult shape modes registered to it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.training.head.graphs import find_mirror_indices
from faceage_gui.training.head.makehuman import MakeHuman
from faceage_gui.training.head.patches import Patches, build_aperture_patches
from faceage_gui.training.head.regions import compute_region_weights
from faceage_gui.training.head.registration import JAW_OPEN_WEIGHT, AdultHeads, register_skin
from faceage_gui.training.head.skin import SkinMesh, extract_skin_mesh
from faceage_gui.training.head.uv_parameterisation import parameterise_mesh

_ORIGIN_EAR_Z_PERCENTILE = 80


@dataclass(frozen=True, eq=False)
class HeadTemplate:
    mesh: HeadMesh
    adults: AdultHeads
    skin: SkinMesh
    patches: Patches

    def transfer_from_body(self, body_values: FloatArray) -> FloatArray:
        """Map MakeHuman's vertices or vertex offsets `body_values` (N, 3) to the template mesh: (V, 3)."""
        return self.patches.extend_offsets(self.skin.body_to_skin @ body_values)


def build_template(makehuman: MakeHuman, ict_path: Path) -> HeadTemplate:
    """Extract the skin from `makehuman`, register it to ICT-FaceKit, close its apertures and parameterise it."""
    skin = extract_skin_mesh(makehuman.vertices, makehuman.quads)
    open_mouth_body = makehuman.vertices + JAW_OPEN_WEIGHT * makehuman.load_expression("jawOpen")
    open_mouth_vertices = skin.body_to_skin @ (open_mouth_body)
    registered = register_skin(skin, open_mouth_vertices, ict_path)
    jaw_offsets = registered.expressions[registered.expression_names.index("jawOpen")]
    open_mouth_vertices = registered.mean + JAW_OPEN_WEIGHT * jaw_offsets
    patches = build_aperture_patches(skin, open_mouth_vertices)

    ear_vertices = registered.mean[skin.ear_mask]
    origin = np.array([0, ear_vertices[:, 1].mean(), np.percentile(ear_vertices[:, 2], _ORIGIN_EAR_Z_PERCENTILE)])
    adults = AdultHeads(
        patches.extend_vertices(registered.mean - origin),
        np.array([patches.extend_offsets(mode) for mode in registered.identity], np.float32),
        np.array([patches.extend_offsets(mode) for mode in registered.expressions], np.float32),
        registered.expression_names,
        registered.landmarks - origin,
    )
    triangles = np.vstack([skin.triangles, patches.triangles])
    open_mouth_vertices = patches.extend_vertices(open_mouth_vertices - origin)
    mirror_indices = find_mirror_indices(open_mouth_vertices)
    regions = compute_region_weights(adults.mean, adults.landmarks, skin, patches)
    frontal_weight = np.clip((adults.mean[:, 2] + 45) / 100, 0, 1)
    # Relative texels per mm: highest on the front of the face.
    region_scale = 1 - 0.35 * regions["scalp"] - 0.3 * regions["neck"]
    texel_density = (0.38 + 0.62 * frontal_weight * region_scale) * (1 - 0.1 * regions["ears"])
    uv, uv_triangles = parameterise_mesh(
        open_mouth_vertices, triangles, mirror_indices, skin.neck_rim_indices, texel_density
    )
    return HeadTemplate(HeadMesh(triangles, uv, uv_triangles, mirror_indices, regions), adults, skin, patches)
