"""What the viewport displays, as plain data so that the panels also work without OpenGL.

Points are (N, 3) mm in the head's frame; sizes and widths are pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.geometry.camera import Camera

HIGHLIGHT_COLOUR = "#4cc2ff"


class RenderStyle(Enum):
    PHOTO = "Photo-lit"
    RELIT = "Relit"
    CLAY = "Clay"
    WIREFRAME = "Wireframe"


@dataclass(frozen=True, eq=False)
class PointOverlay:
    points: FloatArray
    colour: str = HIGHLIGHT_COLOUR
    diameter_px: float = 7.0
    is_on_top: bool = True


@dataclass(frozen=True, eq=False)
class LineOverlay:
    """Open `polylines`. Unless `is_on_top`, the head occludes them."""

    polylines: Sequence[FloatArray]
    colour: str = HIGHLIGHT_COLOUR
    width_px: float = 2.0
    is_on_top: bool = True


@dataclass(frozen=True, eq=False)
class LabelOverlay:
    points: FloatArray
    texts: Sequence[str]
    colour: str = "#ffffff"


Overlay = PointOverlay | LineOverlay | LabelOverlay


@dataclass(frozen=True, eq=False)
class PointerEvent:
    """The mouse at `position` (2,) in the pixels of the viewport's `camera`."""

    position: FloatArray
    camera: Camera
    modifiers: Qt.KeyboardModifier = Qt.KeyboardModifier.NoModifier


class ViewportTool:
    """Handles the left mouse button in the viewport. The base class leaves every drag to the orbit control."""

    def on_press(self, pointer: PointerEvent) -> bool:
        """Return whether the tool captures this drag."""
        return False

    def on_drag(self, pointer: PointerEvent) -> None:
        """Handle movement during a captured drag."""

    def on_release(self, pointer: PointerEvent) -> None:
        """Handle the end of a captured drag."""

    def on_hover(self, pointer: PointerEvent) -> None:
        """Handle movement with no button pressed."""


class ViewportModel(QObject):
    changed = Signal()
    style_changed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.style = RenderStyle.PHOTO
        self.overlays: dict[tuple[str, bool], Overlay] = {}
        self.vertex_colours: Image | None = None
        self.is_side_by_side = False
        self.legend: QWidget | None = None
        self.tool: ViewportTool | None = None

    def set_style(self, style: RenderStyle) -> None:
        self.style = style
        self.style_changed.emit(style)
        self.changed.emit()

    def set_side_by_side(self, is_side_by_side: bool) -> None:
        """Show or hide the original head on the left, with the same camera."""
        self.is_side_by_side = is_side_by_side
        self.changed.emit()

    def set_legend(self, legend: QWidget | None) -> None:
        """Set the widget that is shown below the viewport."""
        self.legend = legend
        self.changed.emit()

    def set_vertex_colours(self, colours: Image | None) -> None:
        """Set (V, 3) uint8 vertex `colours` that replace the texture."""
        self.vertex_colours = colours
        self.changed.emit()

    def set_overlay(self, name: str, overlay: Overlay, on_original: bool = False) -> None:
        """Draw `overlay` on the edited head or, if `on_original`, on the original head."""
        self.overlays[name, on_original] = overlay
        self.changed.emit()

    def remove_overlay(self, name: str) -> None:
        if removed_keys := self.overlays.keys() & {(name, False), (name, True)}:
            self.overlays = {key: overlay for key, overlay in self.overlays.items() if key not in removed_keys}
            self.changed.emit()

    def clear_overlays(self) -> None:
        """Remove the overlays and vertex colours."""
        self.overlays.clear()
        self.set_vertex_colours(None)
