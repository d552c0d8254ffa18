"""The report's content, as a Qt text document."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from html import escape
from itertools import groupby

from PySide6.QtCore import QUrl
from PySide6.QtGui import QImage, QTextDocument

from faceage_gui.core.editing.catalogue import CONTROLS_GROUP
from faceage_gui.core.editing.controls import CONTROLS, describe_change
from faceage_gui.core.editing.measures import Reading
from faceage_gui.core.editing.plan import Expression
from faceage_gui.core.editing.standard_views import STANDARD_VIEWS
from faceage_gui.core.editing.units import format_quantity
from faceage_gui.core.errors import Progress
from faceage_gui.pipeline import measurement
from faceage_gui.pipeline.project_evaluator import ProjectEvaluator
from faceage_gui.report.figures import ASPECT_RATIO, HeadFigureRenderer, render_before_and_after

DISCLAIMER = "This is a computer simulation, not a promised result."
_EXPLANATION = "It is an aid to discussion. Healing, tissue and technique decide what an operation can achieve."
_REFERENCES_NOTE = (
    "References are teaching ideals, drawn mostly from European faces. They are not norms, nor pass marks."
)
_THREE_ROW_WIDTH_FRACTION = 0.71
_PHOTO_WIDTH_PX, _STANDARD_VIEW_WIDTH_PX, _ANALYSIS_WIDTH_PX = 760, 520, 560
_IMAGES_PER_PAGE = 6
_PAGE_BREAK = 'style="page-break-before: always"'
_STYLE = """
body, td, th { color: #1d2127; font-size: 9pt; }
h1 { font-size: 19pt; margin: 0; }
h2 { font-size: 12pt; margin-top: 14px; margin-bottom: 5px; color: #0b57d0; }
th { text-align: left; background-color: #e5e8ec; }
.small { color: #5f6773; font-size: 8pt; }
.typed { white-space: pre-wrap; margin: 0; }
"""


def _format_user_text(text: str) -> str:
    """Escape `text` as one paragraph for each line, so that each has the direction of its own script."""
    return "".join(f'<p class="typed">{escape(line) or " "}</p>' for line in text.splitlines())


def _format_table(header: Sequence[str], rows: Iterable[Sequence[str]], first_percent: int = 40) -> str:
    """Format an HTML table whose first column is text and whose other columns are right-aligned numbers."""
    attributes = f'width="{(100 - first_percent) // (len(header) - 1)}%" style="text-align: right"'
    head = f'<th width="{first_percent}%">{header[0]}</th>' + "".join(f"<th {attributes}>{c}</th>" for c in header[1:])
    body = "".join(
        f'<tr bgcolor="{"#f4f5f7" if index % 2 else "white"}"><td>{_format_user_text(row[0])}</td>'
        + "".join(f'<td align="right">{escape(cell)}</td>' for cell in row[1:])
        + "</tr>"
        for index, row in enumerate(rows)
    )
    return f'<table width="100%" cellspacing="0" cellpadding="2"><thead><tr>{head}</tr></thead>{body}</table>'


class ReportBuilder:
    """Fills `document`, whose pages are `page_width_px` wide."""

    def __init__(self, evaluator: ProjectEvaluator, document: QTextDocument, page_width_px: float) -> None:
        self._project_evaluator = evaluator.replace_visit(replace(evaluator.visit, pose=None))
        self._head = self._project_evaluator.head
        self._document, self._page_width_px = document, page_width_px
        self._edits = evaluator.visit.edits
        self._image_count = 0
        self._after_caption = (
            f"After, at age {evaluator.visit.age.target:g}" if evaluator.head.age_transform else "After"
        )

    def build_document(self, progress: Progress) -> None:
        parts, html = (
            (
                self._format_cover,
                self._format_other_photos,
                self._format_standard_views,
                self._format_analysis,
                self._format_measures,
            ),
            "",
        )
        for index, part in enumerate(parts):
            progress(index / len(parts), "Drawing the report")
            html += part()
        self._document.setDefaultStyleSheet(_STYLE)
        self._document.setHtml(f"<body>{html}</body>")

    def _format_grid(self, images: Sequence[tuple[QImage, str]], width_fraction: float = 1.0) -> str:
        """Format captioned `images` two to a row, over `width_fraction` of the page."""
        width = int(width_fraction * self._page_width_px / 2) - 6
        cells = []
        for image, caption in images:
            self._image_count += 1
            name = f"picture{self._image_count}"
            self._document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)
            image_tag = f'<img src="{name}" width="{width}" height="{int(width * ASPECT_RATIO)}">'
            cells.append(f'<td align="center" class="small">{image_tag}<br>{caption}</td>')
        rows = "".join(f"<tr>{''.join(cells[i : i + 2])}</tr>" for i in range(0, len(cells), 2))
        return f'<table align="center" cellspacing="0" cellpadding="2">{rows}</table>'

    def _format_photo_pair(self, index: int) -> str:
        before, after = render_before_and_after(self._project_evaluator, index, _PHOTO_WIDTH_PX)
        return self._format_grid([(before, "Before"), (after, self._after_caption)])

    def _format_cover(self) -> str:
        plan = self._edits.plan
        fields = [("Name", self._edits.person), ("Plan", plan.name), ("Date", date.today().isoformat())]
        rows = "".join(
            f'<tr><td width="50" style="color: #5f6773">{k}</td><td>{_format_user_text(text)}</td></tr>'
            for k, text in fields
            if text
        )
        return (
            f'<h1>Face simulation</h1><table cellspacing="0" cellpadding="2">{rows}</table>'
            '<table width="100%" cellpadding="6" bgcolor="#fdf0cf" style="margin: 6px 0">'
            f"<tr><td><b>{DISCLAIMER}</b> {_EXPLANATION}</td></tr></table>"
            + self._format_photo_pair(0)
            + f"<h2>Changes</h2>{self._format_changes()}"
            + (f"<h2>Notes</h2>{_format_user_text(plan.notes)}" if plan.notes.strip() else "")
        )

    def _format_changes(self) -> str:
        plan, prefix = self._edits.plan, "" if self._edits.known else "≈ "
        units = {"mm": prefix, "deg": ""}
        rows = [
            (describe_change(change), units[unit] + format_quantity(change.value, unit, signed=True))
            for change in plan.changes
            if change.enabled and (unit := CONTROLS[change.control].unit)
        ]
        rows += [
            (s.title, f"up to {prefix}{format_quantity(s.max_displacement_mm, 'mm')}")
            for s in plan.strokes
            if s.enabled
        ]
        if rows:
            rows.append(("Change of volume", measurement.format_volume_change(self._head)))
        notes = [measurement.ESTIMATE_NOTE] if rows and prefix else []
        if self._edits.expression != Expression():
            notes.append("The expression has been changed in the pictures after.")
        table = _format_table(("Change", "Amount"), rows, 70) if rows else "<p>This plan changes nothing.</p>"
        return table + "".join(f'<p class="small">{note}</p>' for note in notes)

    def _format_other_photos(self) -> str:
        return "".join(
            (f"<h2 {_PAGE_BREAK}>Other photos</h2>" if index % 2 else "") + self._format_photo_pair(index)
            for index in range(1, len(self._head.fit.views))
        )

    def _format_standard_views(self) -> str:
        images = []
        for name, pose in STANDARD_VIEWS.items():
            figure = HeadFigureRenderer(self._head, pose, _STANDARD_VIEW_WIDTH_PX)
            images += [
                (figure.render_textured(True), f"{name}, before"),
                (figure.render_textured(False), self._after_caption),
            ]
        note = '<p class="small">Skin that no photo shows is filled in.</p>'
        pages = (
            self._format_grid(images[first : first + _IMAGES_PER_PAGE], _THREE_ROW_WIDTH_FRACTION)
            for first in range(0, len(images), _IMAGES_PER_PAGE)
        )
        return "".join(f"<h2 {_PAGE_BREAK}>Standard views</h2>{page}{note}" for page in pages)

    def _format_analysis(self) -> str:
        """Format the analysis figures at the present age, at which the measures are taken."""
        visit = self._head.visit
        unaged_head = self._head.replace_visit(replace(visit, age=replace(visit.age, target=None)))
        side, front, oblique = (
            HeadFigureRenderer(unaged_head, STANDARD_VIEWS[name], _ANALYSIS_WIDTH_PX, is_face_only=True)
            for name in ("Right profile", "Front", "Right oblique")
        )
        angles = ("nasofrontal_angle", "nasolabial_angle", "nasomental_angle")
        widths = ("pupil_distance", "alar_width", "jaw_width", *(ruler.name for ruler in self._edits.rulers))
        images = [
            (side.render_measures(angles, True), "Profile angles, before"),
            (side.render_measures(angles, False), "After"),
            (front.render_measures(widths, True), "Widths, before"),
            (front.render_measures(widths, False), "After"),
            (side.render_profile_overlay(), "The old profile as a line"),
            (oblique.render_heat_map(), "How far the plan moves the skin"),
        ]
        return (
            f"<h2 {_PAGE_BREAK}>Analysis, at the present age</h2>{self._format_grid(images, _THREE_ROW_WIDTH_FRACTION)}"
        )

    def _format_measures(self) -> str:
        def format_row(reading: Reading) -> tuple[str, ...]:
            return (
                reading.title + reading.footnote_marker,
                reading.format_value(reading.before),
                reading.format_value(reading.after),
                reading.change_text,
                reading.reference,
            )

        planned_measures = {CONTROLS[change.control].measure for change in self._edits.plan.changes if change.enabled}
        readings = [
            reading
            for reading in measurement.measure_face(self._head)
            if reading.group != CONTROLS_GROUP or reading.name in planned_measures
        ]
        tables = [
            _format_table((group, "Before", "After", "Change", "Reference"), map(format_row, members), 36)
            for group, members in groupby(readings, lambda reading: reading.group)
        ]
        notes = [
            "Measures are taken at the present age, with a neutral expression.",
            *measurement.list_caveats(readings),
        ]
        footnotes = "<br>".join([*notes, _REFERENCES_NOTE])
        heading = f"<h2 {_PAGE_BREAK}>Measures</h2>"
        return f'{heading}{"<p></p>".join(tables)}<p class="small" style="margin-top: 8px">{footnotes}</p>'
