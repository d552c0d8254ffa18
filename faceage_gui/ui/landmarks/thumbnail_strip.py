"""The thumbnail strip: a directory's photos, each with its status."""

from collections import OrderedDict
from html import escape
from pathlib import Path
from typing import Any, override

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QImageReader, QPainter, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.images import read_photo
from faceage_gui.report.images import convert_to_qimage
from faceage_gui.ui import theme
from faceage_gui.ui.landmarks.markers import AUTOMATIC_COLOUR, MANUAL_COLOUR
from faceage_gui.ui.session import Session
from faceage_gui.workflows.photo_directories import AnnotationStatus

ModelIndex = QModelIndex | QPersistentModelIndex
CELL_SIZE = QSize(92, 92)
_THUMBNAIL_SIZE = QSize(168, 132)
_THUMBNAIL_CACHE_SIZE = 600
STATUS_BADGES = {
    AnnotationStatus.UNREVIEWED: ("mdi6.eye-outline", AUTOMATIC_COLOUR),
    AnnotationStatus.REVIEWED: ("mdi6.check-bold", MANUAL_COLOUR),
    AnnotationStatus.FAILED: ("mdi6.alert", "#ff7066"),
}


def _load_thumbnail(photo_path: Path) -> QImage:
    """Return a null image for a damaged file. Qt decodes JPEG at reduced size, but cannot read HEIC."""
    reader = QImageReader(str(photo_path))
    reader.setAutoTransform(True)
    reader.setScaledSize(reader.size().scaled(_THUMBNAIL_SIZE, Qt.AspectRatioMode.KeepAspectRatio))
    if reader.canRead():
        return reader.read()
    try:
        image = convert_to_qimage(read_photo(photo_path).image)
    except FaceAgeError:
        return QImage()
    return image.scaled(_THUMBNAIL_SIZE, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)


class DirectoryModel(QAbstractListModel):
    """Thumbnails are loaded in the background, and only for the photos on screen."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.photo_paths: list[Path] = []
        self.statuses: dict[Path, AnnotationStatus] = {}
        self.error_messages: dict[Path, str] = {}
        self._thumbnails: OrderedDict[Path, QImage] = OrderedDict()
        self._requested_paths: dict[Path, None] = {}
        self._worker = session.create_coalescing_worker(self._cache_thumbnails)
        self._timer = QTimer(self, singleShot=True, interval=15)
        self._timer.timeout.connect(self._load_requested_thumbnails)
        session.document_opened.connect(self._emit_data_changed)

    def set_photos(self, statuses: dict[Path, AnnotationStatus]) -> None:
        self.beginResetModel()
        self.photo_paths, self.statuses, self.error_messages, self._requested_paths = list(statuses), statuses, {}, {}
        self._thumbnails.clear()
        self.endResetModel()

    def set_status(self, photo_path: Path, status: AnnotationStatus, error_message: str = "") -> None:
        if photo_path in self.statuses:
            self.statuses[photo_path], self.error_messages[photo_path] = status, error_message
            self._emit_data_changed()

    def get_thumbnail(self, photo_path: Path) -> QImage | None:
        if photo_path not in self._thumbnails:
            self._requested_paths[photo_path] = None
            self._timer.start()
        return self._thumbnails.get(photo_path)

    @override
    def rowCount(self, parent: ModelIndex = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.photo_paths)

    @override
    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        photo_path = self.photo_paths[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            text = self.error_messages.get(photo_path) or f"{photo_path.name}: {self.statuses[photo_path].value}"
            return f"<span>{escape(text)}</span>"
        return photo_path.name if role == Qt.ItemDataRole.DisplayRole else None

    def _load_requested_thumbnails(self) -> None:
        photo_paths, self._requested_paths = list(self._requested_paths)[-24:][:6], {}
        if not self._worker.is_busy:
            self._worker.submit_job(lambda: {photo_path: _load_thumbnail(photo_path) for photo_path in photo_paths})
        else:
            self._requested_paths = dict.fromkeys(photo_paths)
            self._timer.start()

    def _cache_thumbnails(self, thumbnails: dict[Path, QImage]) -> None:
        self._thumbnails.update(thumbnails)
        self._requested_paths = {}
        self._timer.stop()
        while len(self._thumbnails) > _THUMBNAIL_CACHE_SIZE:
            self._thumbnails.popitem(last=False)
        self._emit_data_changed()

    def _emit_data_changed(self) -> None:
        if self.photo_paths:
            self.dataChanged.emit(self.index(0), self.index(len(self.photo_paths) - 1))


class _ThumbnailDelegate(QStyledItemDelegate):
    def __init__(self, model: DirectoryModel) -> None:
        super().__init__(model)
        self._model = model

    @override
    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return CELL_SIZE

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        photo_path, cell, colours = (
            self._model.photo_paths[index.row()],
            option.rect.adjusted(2, 2, -2, -2),
            theme.get_colours(),
        )
        frame = cell.adjusted(3, 3, -3, -19)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(QColor(colours.accent), 2))
            painter.drawRoundedRect(cell, 4, 4)
        painter.fillRect(frame, colours.image_background)
        if (image := self._model.get_thumbnail(photo_path)) is not None and not image.isNull():
            image_rect = QRect(frame.topLeft(), image.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio))
            image_rect.moveCenter(frame.center())
            painter.drawImage(image_rect, image)
        if badge := STATUS_BADGES.get(self._model.statuses[photo_path]):
            badge_rect = QRect(frame.right() - 19, frame.top() + 2, 18, 18)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(badge[1]))
            painter.drawEllipse(badge_rect)
            theme.get_icon(badge[0], "#101216").paint(painter, badge_rect.adjusted(2, 2, -2, -2))
        painter.setPen(QColor(colours.text))
        name = option.fontMetrics.elidedText(photo_path.stem, Qt.TextElideMode.ElideMiddle, frame.width())
        painter.drawText(cell.adjusted(0, cell.height() - 19, 0, 0), Qt.AlignmentFlag.AlignCenter, name)
        painter.restore()


class ThumbnailStrip(QListView):
    def __init__(self, model: DirectoryModel) -> None:
        super().__init__(flow=QListView.Flow.LeftToRight, uniformItemSizes=True)
        self.setModel(model)
        self.setItemDelegate(_ThumbnailDelegate(model))
        self.setHorizontalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName("Photos in the folder")
        self.setFixedHeight(CELL_SIZE.height() + self.horizontalScrollBar().sizeHint().height() + 4)
