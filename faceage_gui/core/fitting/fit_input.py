"""The input of the fit for one photo."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from faceage_gui.core.arrays import Image
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.landmarks.scheme import Landmarks

if TYPE_CHECKING:  # these load numba and OpenCV
    from faceage_gui.core.fitting.terms.protocol import Term
    from faceage_gui.core.parsing.parser import FaceParsing


@dataclass(frozen=True, eq=False)
class FitInput:
    """A photo with a `detection`, at least three manual `landmarks`, or both.

    Only the manual landmarks are used, and they override the detection near them.
    `focal_length` is in pixels, from EXIF. `extra_terms` are added to the cost of this view.
    `parsing` includes the user's corrections; the whole fit and the mattes need it (`pipeline.parsing`).
    `other_detections` are the photo's other faces.
    """

    image: Image
    detection: Detection | None
    landmarks: Landmarks | None = None
    focal_length: float | None = None
    extra_terms: tuple[Term, ...] = ()
    parsing: FaceParsing | None = None
    other_detections: tuple[Detection, ...] = ()
