"""The label, colour and key of each class, and the colour image of a subject's mattes."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from faceage_gui.core.arrays import Image
from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.ui.views.overlays import LABEL_BACKGROUND_COLOUR

_LEGEND_MARGIN_PX, _LEGEND_PADDING_PX, _SWATCH_SIDE_PX = 10, 8, 12


@dataclass(frozen=True)
class ClassStyle:
    label: str
    colour: tuple[int, int, int]
    key: str = ""
    tooltip: str = ""


# After Okabe and Ito's palette, for colour-blind users. The keys avoid those of the View menu.
CLASS_STYLES = {
    FaceClass.BACKGROUND: ClassStyle("Background", (30, 30, 46), "X", "Everything that is not this person"),
    FaceClass.SKIN: ClassStyle("Skin", (255, 150, 20), "S", "The face with its features, the ears and the neck"),
    FaceClass.HAIR: ClassStyle("Hair", (0, 100, 255), "H", "Scalp hair, which greys"),
    FaceClass.BEARD: ClassStyle("Beard", (245, 240, 50), "D", "A dense beard or moustache"),
    FaceClass.HEADWEAR: ClassStyle("Headwear", (235, 70, 190), "W", "A hat, scarf or hood, which never greys"),
    FaceClass.EYEWEAR: ClassStyle("Eyewear", (110, 230, 255), "E", "Glasses, with their lenses"),
    FaceClass.CLOTHES: ClassStyle("Clothes", (0, 170, 110), "C", "Clothes, and objects in front of the face"),
}
OTHER_PEOPLE_STYLE = ClassStyle("Other people", (225, 225, 225))


def render_mask_image(mattes: Mattes) -> Image:
    """Return the (h, w, 3) RGB image over `mattes.crop` in which each class has its colour."""
    weights = {
        CLASS_STYLES[FaceClass.BACKGROUND]: 1 - mattes.person - mattes.others,
        CLASS_STYLES[FaceClass.SKIN]: mattes.skin - mattes.beard,
        CLASS_STYLES[FaceClass.HAIR]: mattes.hair,
        CLASS_STYLES[FaceClass.BEARD]: mattes.beard,
        CLASS_STYLES[FaceClass.HEADWEAR]: mattes.headwear,
        CLASS_STYLES[FaceClass.EYEWEAR]: mattes.eyewear,
        CLASS_STYLES[FaceClass.CLOTHES]: mattes.person - mattes.head,
        OTHER_PEOPLE_STYLE: mattes.others,
    }
    colours = np.array([style.colour for style in weights], np.float32)
    image = np.stack(list(weights.values()), axis=2).clip(0, 1) @ colours
    return np.rint(image).clip(0, 255).astype(np.uint8)


def paint_swatch(painter: QPainter, rect: QRectF, style: ClassStyle) -> None:
    painter.setPen(QColor(255, 255, 255, 150))
    painter.setBrush(QColor(*style.colour))
    painter.drawRoundedRect(rect, 3, 3)


def paint_legend(painter: QPainter, has_other_people: bool) -> None:
    """Draw the classes' colours and labels at the top left of the widget."""
    styles = [*CLASS_STYLES.values(), *[OTHER_PEOPLE_STYLE] * has_other_people]
    metrics, padding = painter.fontMetrics(), _LEGEND_PADDING_PX
    row_height = metrics.height() + 4
    width = _SWATCH_SIDE_PX + max(metrics.horizontalAdvance(style.label) for style in styles) + 3 * padding
    box = QRectF(_LEGEND_MARGIN_PX, _LEGEND_MARGIN_PX, width, len(styles) * row_height + padding)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(LABEL_BACKGROUND_COLOUR)
    painter.drawRoundedRect(box, 6, 6)
    for index, style in enumerate(styles):
        row = QRectF(box.left() + padding, box.top() + padding / 2 + index * row_height, width, row_height)
        swatch = QRectF(0, 0, _SWATCH_SIDE_PX, _SWATCH_SIDE_PX)
        swatch.moveCenter(QPointF(row.left() + _SWATCH_SIDE_PX / 2, row.center().y()))
        paint_swatch(painter, swatch, style)
        painter.setPen(QColor("white"))
        painter.drawText(row.translated(_SWATCH_SIDE_PX + padding, 0), Qt.AlignmentFlag.AlignVCenter, style.label)
