"""The main window, which only connects the components."""

from typing import override

from PySide6.QtCore import QSize
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QAbstractSpinBox, QHBoxLayout, QMainWindow, QWidget

from faceage_gui.ui import dialogs
from faceage_gui.ui.face_strip import FaceStrip
from faceage_gui.ui.file_controller import FileController, get_local_paths
from faceage_gui.ui.menus import MainMenus
from faceage_gui.ui.messages import ErrorReporter, StatusBar
from faceage_gui.ui.panels.base import Panel
from faceage_gui.ui.session import Session
from faceage_gui.ui.settings import get_settings
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.startup import StartupSequence
from faceage_gui.ui.subject_controller import SubjectController
from faceage_gui.ui.welcome import WelcomePage

DEFAULT_SIZE = QSize(1360, 820)


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.shell = shell = Shell()
        self.session = session = Session(shell)
        self.status_bar = StatusBar(session)
        self.error_reporter = ErrorReporter(session, self)
        self.startup = StartupSequence(session, shell, self.status_bar)
        self.file_controller = FileController(session, self, self.startup.call_when_ready)
        self.menus = MainMenus(self, session, shell, self.file_controller)
        self.welcome_page = WelcomePage(self.file_controller)
        self.subject_controller = SubjectController(session)
        self.face_strip = FaceStrip(session, self.subject_controller)
        self._is_close_confirmed = False
        shell.set_welcome_page(self.welcome_page)
        central_widget = QWidget()
        self.setCentralWidget(central_widget)
        row_layout = QHBoxLayout(central_widget)
        row_layout.setContentsMargins(0, 0, 0, 0)
        row_layout.setSpacing(0)
        row_layout.addWidget(self.face_strip)
        row_layout.addWidget(shell, 1)
        self.setStatusBar(self.status_bar)

        session.visit_changed.connect(shell.show_visit)
        session.visit_changed.connect(self._update_title)
        session.workspace_changed.connect(shell.show_workspace)
        session.view_requested.connect(shell.show_view)
        session.commit_requested.connect(self._commit_focused_number)
        shell.workspace_requested.connect(session.set_workspace)
        shell.sidebar.panel_about_to_change.connect(session.commit_pending_input)
        session.document_opened.connect(self._select_initial_panel)
        session.document_opened.connect(shell.banner.reset_dismissal)
        session.viewport_model.changed.connect(lambda: shell.show_viewport_model(session.viewport_model))
        self.file_controller.saver.project_saved.connect(self._update_title)
        shell.head_pane.style_choice.value_selected.connect(session.viewport_model.set_style)
        shell.photo_pane.photo_combo.activated.connect(session.select_photo)
        shell.presentation_mode_changed.connect(self._set_presentation_mode)

        self._update_title()
        self.resize(DEFAULT_SIZE.boundedTo(QGuiApplication.primaryScreen().availableSize()))
        if geometry := get_settings().value("geometry"):
            self.restoreGeometry(geometry)

    def get_panel(self, name: str) -> Panel:
        return self.startup.panels[name]

    def _update_title(self) -> None:
        document = self.session.document
        name = document.path.name if document.path else document.visit.name
        self.setWindowTitle(f"{name.replace('[*]', '[*][*]')}[*] – FaceAge" if name else "FaceAge[*]")
        self.setWindowModified(document.is_modified)

    def _select_initial_panel(self) -> None:
        """Open a project on its workspace's main panel. A new photo keeps the panel."""
        session, shell = self.session, self.shell
        visit, is_project = session.visit, session.document.path is not None
        needs_main_panel = is_project or visit.reconstruction is None or shell.sidebar.current_panel_name == "Photo"
        if needs_main_panel or shell.workspace is not session.workspace:
            shell.show_workspace(session.workspace)

    def _commit_focused_number(self) -> None:
        if isinstance(control := self.focusWidget(), QAbstractSpinBox):
            control.interpretText()

    def _set_presentation_mode(self, is_presenting: bool) -> None:
        for control in (self.menuBar(), self.menus.toolbar, self.status_bar):
            control.setVisible(not is_presenting)
        self.face_strip.set_presentation_mode(is_presenting)

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if get_local_paths(event.mimeData()) or event.mimeData().hasImage():
            event.acceptProposedAction()

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        self.file_controller.open_mime_data(event.mimeData())
        event.acceptProposedAction()

    def _confirm_task_interruption(self) -> bool:
        """Return whether to quit, asking first if persistent tasks such as exports are running."""
        task_labels = [
            task.label
            for task in self.session.tasks.running
            if task.is_persistent and task.can_cancel and not task.is_cancelled
        ]
        return not task_labels or dialogs.ask_confirmation(
            self, f"Not finished yet: {', '.join(task_labels)}. Quit anyway?", "Quit"
        )

    @override
    def closeEvent(self, event: QCloseEvent) -> None:
        is_in_close_event = True

        def on_close_confirmed() -> None:
            self._is_close_confirmed = True
            if not is_in_close_event:  # confirmed asynchronously, after a save
                self.close()

        if not self._is_close_confirmed and self._confirm_task_interruption():
            self.file_controller.saver.confirm_close(on_close_confirmed)
        is_in_close_event = False
        if not self._is_close_confirmed:
            event.ignore()
            return
        get_settings().setValue("geometry", self.saveGeometry())
        self.hide()
        self.startup.close()
        self.session.close()
        self.file_controller.recovery.close()
        if viewport := self.shell.head_pane.viewport:
            viewport.close()
        event.accept()
