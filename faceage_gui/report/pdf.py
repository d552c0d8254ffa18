"""Pagination of the report, and PDF output."""

import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QBuffer, QEventLoop, QIODevice, QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QGuiApplication,
    QPageLayout,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextDocument,
    QTextLayout,
)

from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.io.atomic import write_bytes
from faceage_gui.pipeline.project_evaluator import ProjectEvaluator
from faceage_gui.report.content import DISCLAIMER, ReportBuilder

_DOTS_PER_INCH = 96
_FOOTER_HEIGHT_PX = 24
_COMPATIBILITY_RANGES = range(0x2E80, 0x2FE0), range(0xFB50, 0xFF00)


def write_report(path: Path, evaluator: ProjectEvaluator, progress: Progress = ignore_progress) -> None:
    """Write the report of the active plan, with its measures and notes. No display is needed."""
    edits = evaluator.visit.edits
    with _ensure_gui_application():
        _check_glyph_coverage(
            path, "".join([edits.person, edits.plan.name, edits.plan.notes, *(r.name for r in edits.rulers)])
        )
        data = _render_pdf(evaluator, progress)
    write_bytes(path, data)


@contextmanager
def _ensure_gui_application() -> Iterator[None]:
    """Provide the application that Qt's fonts need. A temporary one is shut down, so a script can start its own."""
    if QGuiApplication.instance():
        QEventLoop()  # gives a worker thread the event dispatcher that the text layout's timers ask for
        yield
        return
    application = QGuiApplication(["faceage", *(["-platform", "offscreen"] if sys.platform == "linux" else [])])
    try:
        yield
    finally:
        application.shutdown()


def _check_glyph_coverage(path: Path, text: str) -> None:
    """Raise `FaceAgeError` if no installed font has a glyph for a character of `text`."""
    printable = {character for character in text if unicodedata.category(character)[0] in "LNPS"}
    if missing := "".join(sorted(character for character in printable if not _has_glyph(character))):
        raise FaceAgeError(f"{path}: no installed font has {missing[:12]}; install one that has, such as Noto")


def _has_glyph(character: str) -> bool:
    layout = QTextLayout(character, QFont())
    layout.beginLayout()
    layout.createLine()
    layout.endLayout()
    return all(0 not in run.glyphIndexes() for run in layout.glyphRuns())


def _render_pdf(evaluator: ProjectEvaluator, progress: Progress) -> bytes:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(_DOTS_PER_INCH)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(17, 15, 17, 12), QPageLayout.Unit.Millimeter)
    writer.setTitle("Face simulation")
    writer.setCreator("FaceAge")
    width, height = writer.width(), writer.height() - _FOOTER_HEIGHT_PX

    document = QTextDocument(documentMargin=0, useDesignMetrics=True)
    font = QFont()
    font.setFeature(QFont.Tag("liga"), 0)  # so that "filler" can be searched for
    document.setDefaultFont(font)
    document.documentLayout().setPaintDevice(writer)
    ReportBuilder(evaluator, document, width).build_document(progress)
    document.setPageSize(QSizeF(width, height))
    page_count = document.pageCount()
    with QPainter(writer) as painter:
        for page in range(page_count):
            if page:
                writer.newPage()
            painter.save()
            painter.translate(0, -page * height)
            document.drawContents(painter, QRectF(0, page * height, width, height))
            painter.restore()
            _draw_footer(painter, QRectF(0, height, width, _FOOTER_HEIGHT_PX), f"{page + 1} of {page_count}")
    return _normalise_unicode_maps(bytes(buffer.data().data()))


def _normalise_unicode_maps(pdf: bytes) -> bytes:
    """Normalise the ToUnicode maps, in which Qt may map 山 to a radical and Arabic to presentation forms.

    Each code point is replaced by one of the same length, which preserves the file's offsets.
    """

    def normalise_code_point(code: re.Match[bytes]) -> bytes:
        code_point = int(code[0], 16)
        normalised = (
            unicodedata.normalize("NFKC", chr(code_point))
            if any(code_point in block for block in _COMPATIBILITY_RANGES)
            else ""
        )
        return b"%04X" % ord(normalised) if len(normalised) == 1 and ord(normalised) <= 0xFFFF else code[0]

    table = re.compile(rb"beginbfrange\n[ 0-9A-F<>\[\]\n]*endbfrange")
    return table.sub(lambda match: re.sub(rb"(?<=<)[0-9A-F]{4}(?=>)", normalise_code_point, match[0]), pdf)


def _draw_footer(painter: QPainter, box: QRectF, page: str) -> None:
    font = QFont()
    font.setPointSize(8)
    painter.setFont(font)
    painter.setPen(QColor("#5f6773"))
    painter.drawText(box, Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom, DISCLAIMER)
    painter.drawText(box, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom, page)
