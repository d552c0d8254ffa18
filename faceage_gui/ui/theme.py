"""Colours, icons and the style sheet, following the system's light or dark scheme."""

from dataclasses import asdict, dataclass
from functools import cache

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QWidget


@dataclass(frozen=True)
class ThemeColours:
    """`image_background` is dark in both themes, so that a face looks the same in each."""

    window: str
    field: str
    raised: str
    line: str
    text: str
    muted: str
    accent: str
    warning: str
    warning_background: str
    image_background: str = "#202226"


DARK_COLOURS = ThemeColours(
    "#2a2d34", "#1d1f24", "#383c45", "#444953", "#e6e8ec", "#9aa1ad", "#3d8bfd", "#f5c76b", "#3d3420"
)
LIGHT_COLOURS = ThemeColours(
    "#f4f5f7", "#ffffff", "#e5e8ec", "#cfd4db", "#1d2127", "#5f6773", "#1f6feb", "#6b4a00", "#fdf0cf"
)

_STYLE_SHEET_TEMPLATE = """
QToolTip {{ color: {text}; background: {raised}; border: 1px solid {line}; padding: 4px; }}
QToolBar {{ border: none; border-bottom: 1px solid {line}; padding: 3px 6px; spacing: 2px; background: {window}; }}
QToolBar::separator {{ background: {line}; width: 1px; margin: 6px; }}
QToolButton {{ border: none; border-radius: 5px; padding: 5px; }}
QToolButton:hover, QToolButton:checked {{ background: {raised}; }}
QToolButton::menu-indicator {{ image: none; }}
QWidget#switcher {{ background: {field}; border-radius: 6px; }}
QToolButton#workspace {{ font-weight: 600; padding: 6px 16px; border-radius: 6px; }}
QToolButton#workspace:checked {{ background: {accent}; color: white; }}
QToolButton#section {{ font-weight: 600; padding: 6px 0 2px 0; background: none; }}
QToolButton#step {{ color: {muted}; font-size: 11px; padding: 7px 0; }}
QToolButton#step:checked {{ color: {text}; }}
QToolButton#step:disabled {{ color: {line}; }}
QPushButton {{ background: {raised}; border: 1px solid {line}; border-radius: 5px; padding: 5px 10px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {accent}; }}
QPushButton:pressed {{ background: {line}; }}
QPushButton#segment {{ padding: 4px 8px; }}
QPushButton#primary, QPushButton:checked {{ background: {accent}; border-color: {accent}; color: white; }}
QPushButton:disabled, QPushButton#primary:disabled {{ background: {window}; border-color: {line}; color: {muted}; }}
QPushButton#link {{ background: none; border: none; color: {accent}; padding: 3px; }}
QDoubleSpinBox, QLineEdit {{ background: {field}; border: 1px solid {line}; border-radius: 4px; padding: 2px 4px; }}
QDoubleSpinBox:focus, QLineEdit:focus {{ border-color: {accent}; }}
QComboBox {{ background: {field}; border: 1px solid {line}; border-radius: 4px; padding: 3px 8px; }}
QComboBox:hover, QComboBox:focus {{ border-color: {accent}; }}
QComboBox::drop-down {{ border: none; width: 20px; }}
QComboBox::down-arrow {{
    width: 0; height: 0; border-left: 4px solid {field}; border-right: 4px solid {field}; border-top: 5px solid {muted};
}}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QDialogButtonBox QPushButton {{ min-width: 56px; }}
QSlider {{ min-height: 20px; }}
QSlider::groove:horizontal {{ height: 4px; border-radius: 2px; background: {line}; }}
QSlider::handle:horizontal {{ width: 14px; margin: -5px 0; border-radius: 7px; background: {accent}; }}
QSlider::handle:horizontal:focus {{ background: {text}; }}
QSlider::handle:horizontal:disabled {{ background: {line}; }}
QScrollBar:vertical {{ width: 10px; margin: 0; border: none; background: {window}; }}
QScrollBar:horizontal {{ height: 10px; margin: 0; border: none; background: {window}; }}
QScrollBar::handle {{ background: {line}; border-radius: 3px; margin: 2px; min-height: 24px; min-width: 24px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; border: none; background: none; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QProgressBar {{ border: none; border-radius: 3px; background: {line}; max-height: 6px; }}
QProgressBar::chunk {{ border-radius: 3px; background: {accent}; }}
QSplitter::handle {{ background: {line}; }}
QStatusBar {{ border-top: 1px solid {line}; color: {muted}; }}
QStatusBar::item {{ border: none; }}
QTabBar#views::tab {{ padding: 8px 14px; border: none; border-bottom: 2px solid transparent; color: {muted}; }}
QTabBar#views::tab:selected {{ color: {text}; border-bottom-color: {accent}; }}
QListWidget {{ background: {field}; border: 1px solid {line}; border-radius: 5px; outline: none; }}
QListWidget::item:selected {{ background: {raised}; color: {text}; border: 1px solid {accent}; border-radius: 4px; }}
QHeaderView::section {{ background: {window}; color: {muted}; border: none; padding: 3px 4px; }}
QLabel#note {{ color: {muted}; }}
QLabel#warning {{ color: {warning}; background: {warning_background}; border-radius: 5px; padding: 8px; }}
QLabel#title {{ font-size: 26px; font-weight: 600; }}
QLabel#heading {{ font-size: 15px; font-weight: 600; padding: 0 14px; }}
QLabel#stage {{ background: {image_background}; color: #9aa1ad; padding: 24px; }}
QFrame#rail, QFrame#side {{ border-left: 1px solid {line}; }}
QFrame#banner {{ background: {warning_background}; }}
QFrame#drop {{ border: 2px dashed {line}; border-radius: 14px; }}
"""


def get_colours() -> ThemeColours:
    return LIGHT_COLOURS if QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Light else DARK_COLOURS


def apply_style[W: QWidget](widget: W, object_name: str) -> W:
    """Set the `object_name` by which the style sheet selects `widget`, and return `widget`."""
    widget.setObjectName(object_name)
    return widget


@cache
def get_icon(name: str, colour: str | None = None, checked_colour: str | None = None) -> QIcon:
    """Return the Material Design icon `name`, such as "mdi6.undo". The default grey suits both themes."""
    base_colour = colour or "#8a93a1"
    return qtawesome.icon(
        name, color=base_colour, color_on=checked_colour or base_colour, color_disabled=QColor(138, 147, 161, 80)
    )


def apply_theme(application: QApplication) -> None:
    colours = get_colours()
    palette = QPalette(QColor(colours.raised), QColor(colours.window))
    role = QPalette.ColorRole
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), colours.text),
        ((role.Base,), colours.field),
        ((role.AlternateBase,), colours.window),
        ((role.Highlight, role.Link, role.Accent), colours.accent),
        ((role.HighlightedText,), "white"),
        ((role.PlaceholderText,), colours.muted),
    ):
        for colour_role in roles:
            palette.setColor(colour_role, QColor(colour))
    for colour_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(
            QPalette.ColorGroup.Disabled,
            colour_role,
            QColor(colours.muted).darker(130 if colours is DARK_COLOURS else 65),
        )
    application.setPalette(palette)
    application.setStyleSheet(_STYLE_SHEET_TEMPLATE.format(**asdict(colours)))


def install_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    apply_theme(application)
    application.styleHints().colorSchemeChanged.connect(lambda: apply_theme(application))
