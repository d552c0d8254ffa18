"""The table of measures and the landmarks that define them."""

from dataclasses import dataclass

from faceage_gui.core.editing import measurement_rules
from faceage_gui.core.editing.measurement_rules import (
    DISTANCE,
    POINT_LINE_DISTANCE,
    SAGITTAL_ANGLE,
    MeasurementRule,
    make_directional_rule,
)

PROFILE_GROUP, PROPORTIONS_GROUP, CONTROLS_GROUP = "Profile", "Proportions", "Measures of the controls"
VERTICAL_DISTANCE, FORWARD_DISTANCE = make_directional_rule(0, 1, 0), make_directional_rule(0, 0, 1)


@dataclass(frozen=True)
class Measure:
    """A measurement rule and the landmarks to which it applies.

    point_names: space-separated; a name that ends in `_*` makes the measure the mean of both sides.
    needs_side_view: it depends on depth, which a front photo constrains poorly.
    needs_front_view: it depends on width, which a side photo constrains poorly.
    reference: a teaching ideal, not a population norm.
    """

    name: str
    title: str
    unit: str
    rule: MeasurementRule
    point_names: str
    group: str = CONTROLS_GROUP
    needs_side_view: bool = False
    reference: str = ""
    needs_front_view: bool = False


def _make_profile(name: str, title: str, unit: str, rule: MeasurementRule, point_names: str, reference: str) -> Measure:
    return Measure(name, title, unit, rule, point_names, PROFILE_GROUP, needs_side_view=True, reference=reference)


def _make_width(name: str, point_name: str, group: str = CONTROLS_GROUP) -> Measure:
    return Measure(
        name, _format_title(name), "mm", DISTANCE, f"{point_name}_right {point_name}_left", group, needs_front_view=True
    )


def _make_facial_third(name: str, point_names: str) -> Measure:
    rule, all_names = measurement_rules.HEIGHT_PERCENTAGE, f"{point_names} trichion menton"
    return Measure(name, _format_title(name), "%", rule, all_names, PROPORTIONS_GROUP, reference="33")


def _make_height(name: str, point_names: str) -> Measure:
    return Measure(name, _format_title(name), "mm", VERTICAL_DISTANCE, point_names)


def _make_depth(name: str, point_names: str, rule: MeasurementRule = FORWARD_DISTANCE) -> Measure:
    return Measure(name, _format_title(name), "mm", rule, point_names, needs_side_view=True)


def _format_title(name: str) -> str:
    return name.replace("_", " ").capitalize()


# fmt: off
MEASURES = {measure.name: measure for measure in [
    _make_profile("nasofrontal_angle", "Nasofrontal angle", "deg", SAGITTAL_ANGLE,
                  "glabella nasion pronasale", "115 to 130"),
    _make_profile("nasofacial_angle", "Nasofacial angle", "deg", measurement_rules.ANGLE_BETWEEN_LINES,
                  "glabella pogonion nasion pronasale", "30 to 40"),
    _make_profile("nasomental_angle", "Nasomental angle", "deg", SAGITTAL_ANGLE,
                  "nasion pronasale pogonion", "120 to 132"),
    _make_profile("nasolabial_angle", "Nasolabial angle", "deg", SAGITTAL_ANGLE,
                  "columella subnasale labiale_superius", "90 to 120"),
    _make_profile("facial_convexity", "Facial convexity", "deg", measurement_rules.DEFLECTION_ANGLE,
                  "glabella subnasale pogonion", "8 to 16"),
    _make_profile("goode_ratio", "Goode ratio", "ratio", measurement_rules.SAGITTAL_RATIO,
                  "alar_crease_* pronasale nasion pronasale", "0.55 to 0.60"),
    _make_profile("upper_lip_e_line", "Upper lip to E-line", "mm", POINT_LINE_DISTANCE,
                  "labiale_superius pronasale pogonion", "about −4"),
    _make_profile("lower_lip_e_line", "Lower lip to E-line", "mm", POINT_LINE_DISTANCE,
                  "labiale_inferius pronasale pogonion", "about −2"),
    _make_facial_third("upper_third", "trichion mid_brow"),
    _make_facial_third("middle_third", "mid_brow subnasale"),
    _make_facial_third("lower_third", "subnasale menton"),
    _make_width("pupil_distance", "pupil", PROPORTIONS_GROUP),
    _make_width("intercanthal_width", "endocanthion", PROPORTIONS_GROUP),
    _make_width("alar_width", "alare", PROPORTIONS_GROUP),
    _make_width("mouth_width", "cheilion", PROPORTIONS_GROUP),
    _make_width("face_width", "zygion", PROPORTIONS_GROUP),
    _make_depth("dorsal_height", "rhinion nasion pronasale", POINT_LINE_DISTANCE),
    _make_width("bridge_width", "sidewall"),
    _make_depth("tip_projection", "alar_crease_* pronasale"),
    _make_width("tip_width", "dome"),
    _make_depth("nose_length", "nasion pronasale", DISTANCE),
    _make_depth("chin_projection", "nasion pogonion"),
    _make_height("chin_height", "menton stomion"),
    _make_width("chin_width", "tubercle"),
    _make_width("jaw_width", "gonion"),
    _make_depth("cheek_projection", "tragion_* malar_*", measurement_rules.OBLIQUE_DISTANCE),
    _make_depth("upper_lip_projection", "subnasale labiale_superius"),
    _make_depth("lower_lip_projection", "subnasale labiale_inferius"),
    _make_height("brow_height", "pupil_* superciliare_*"),
    _make_height("lid_fold_height", "pupil_* lid_fold_*"),
    _make_depth("lower_lid_projection", "pupil_* lower_lid_*"),
    _make_height("jowl_drop", "jowl_* pupil_*"),
    _make_depth("throat_depth", "cervical_point cheilion_*", make_directional_rule(0, -1, 1)),
    Measure("ear_protrusion", "Ear protrusion", "mm", measurement_rules.LATERAL_DISTANCE, "tragion_* helix_*",
            needs_front_view=True),
    _make_width("cheek_width", "buccal"),
]}
# fmt: on

CALIBRATION_MEASURES = ("pupil_distance", "intercanthal_width", "alar_width", "mouth_width")
"""Distances that are easy to measure on the person, and so can calibrate the head's scale."""
