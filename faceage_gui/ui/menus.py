"""The menu bar and toolbar. Panels add their own actions through the shell."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMessageBox, QSizePolicy, QToolBar, QToolButton, QWidget

from faceage_gui.document.state import Workspace
from faceage_gui.ui import dialogs, theme
from faceage_gui.ui.file_controller import FileController
from faceage_gui.ui.session import Session
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.widgets.controls import create_row
from faceage_gui.ui.workspaces import HEAD_WORKSPACES, WORKSPACE_SPECS

Key = QKeySequence.StandardKey
EXPORT_ACTIONS = (
    ("Edited photo", ".png", "PNG (*.png);;JPEG (*.jpg *.jpeg)", "mdi6.image-outline", "Ctrl+E", HEAD_WORKSPACES),
    (
        "3D head",
        ".glb",
        "glTF (*.glb);;OBJ (*.obj);;PLY (*.ply);;STL (*.stl)",
        "mdi6.cube-outline",
        "Ctrl+Shift+E",
        HEAD_WORKSPACES,
    ),
    (
        "3D landmarks",
        ".mrk.json",
        "3D Slicer markups (*.mrk.json)",
        "mdi6.vector-point",
        None,
        (Workspace.PLAN, Workspace.DELINEATE),
    ),
    ("PDF report", ".pdf", "PDF (*.pdf)", "mdi6.file-pdf-box", "Ctrl+P", (Workspace.PLAN,)),
)
ABOUT_TEXT = """FaceAge {version}

Turns a photograph into a 3D head, then ages, turns and reshapes it. Its pictures are simulations, not predictions.

Methods: Hunter and Tiddeman (2009); Okada and von der Malsburg (2001).
Landmark networks: Google MediaPipe (Apache-2.0).
The sample is an average of faces from the Face Research Lab London Set (DeBruine and Jones, CC BY 4.0)."""


def _create_spacer() -> QWidget:
    return QWidget(sizePolicy=QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred))


class MainMenus:
    def __init__(self, window: QMainWindow, session: Session, shell: Shell, file_controller: FileController) -> None:
        self._window, self._session, self._file_controller = window, session, file_controller
        self._shell = shell
        add_action, menus = partial(shell.add_menu_action, requires_reconstruction=False), shell.menus
        for menu in menus.values():
            window.menuBar().addMenu(menu)

        self.open_action = add_action(
            "File", "&Open…", file_controller.show_open_dialog, Key.Open, "mdi6.folder-open-outline"
        )
        self._recent_menu = menus["File"].addMenu("Open &recent")
        self._recent_menu.aboutToShow.connect(self._populate_recent_menu)
        add_action("File", "Open the sample", file_controller.open_sample)
        menus["File"].addSeparator()
        self.save_action = add_action(
            "File", "&Save", file_controller.saver.save_project, Key.Save, "mdi6.content-save-outline"
        )
        save_as_action = add_action(
            "File", "Save &as…", lambda: file_controller.saver.save_project(ask_path=True), "Ctrl+Shift+S"
        )
        menus["File"].addSeparator()
        last_separator = menus["File"].addSeparator()
        close_action = add_action("File", "&Close", file_controller.close_document, "Ctrl+W")
        add_action("File", "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)
        last_separator.setObjectName("end")
        self._photo_actions = self.save_action, save_as_action, close_action

        for title, suffix, name_filter, icon_name, shortcut, workspaces in EXPORT_ACTIONS:
            export = partial(file_controller.show_export_dialog, f"Export: {title}", suffix, name_filter)
            shell.add_menu_action("Export", f"{title}…", export, shortcut, icon_name, workspaces=workspaces)

        self.undo_action = add_action("Edit", "Undo", session.undo_step, Key.Undo, "mdi6.undo")
        self.redo_action = add_action("Edit", "Redo", session.redo_step, "Ctrl+Shift+Z", "mdi6.redo")
        self.redo_action.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        menus["Edit"].addSeparator()
        add_action("Edit", "Paste a photo", file_controller.paste_clipboard, Key.Paste, "mdi6.content-paste")

        self.workspace_actions: dict[Workspace, QAction] = {}
        workspace_group = QActionGroup(window)
        for number, (workspace, spec) in enumerate(WORKSPACE_SPECS.items(), 1):
            action = add_action("View", spec.title, partial(session.set_workspace, workspace), f"Ctrl+{number}")
            action.setIcon(theme.get_icon(spec.icon_name, checked_colour="white"))
            action.setIconVisibleInMenu(False)
            action.setToolTip(f"{spec.tooltip} (Ctrl+{number})")
            action.setCheckable(True)
            self.workspace_actions[workspace] = workspace_group.addAction(action)
        menus["View"].addSeparator()

        self.present_action = shell.add_menu_action(
            "View",
            "Present",
            lambda: shell.set_presentation_mode(not shell.is_presenting),
            "F5",
            "mdi6.presentation",
        )
        self._exit_presentation_action = QAction(shell, shortcut=QKeySequence("Esc"), enabled=False)
        self._exit_presentation_action.triggered.connect(lambda: shell.set_presentation_mode(False))
        shell.addAction(self._exit_presentation_action)
        shell.presentation_mode_changed.connect(self._exit_presentation_action.setEnabled)
        add_action("View", "Full screen", self._toggle_full_screen, "F11", "mdi6.fullscreen")
        menus["View"].addSeparator()
        add_action("Help", "About FaceAge", self._show_about_dialog).setMenuRole(QAction.MenuRole.AboutRole)

        self.toolbar = self._create_toolbar()
        window.addToolBar(self.toolbar)
        session.visit_changed.connect(lambda _: self._update_controls())
        self._update_controls()

    def _create_toolbar(self) -> QToolBar:
        toolbar = QToolBar("Tools", movable=False, iconSize=QSize(20, 20))
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        toolbar.toggleViewAction().setVisible(False)
        export_button = self._export_button = QToolButton()
        export_button.setText("Export")
        export_button.setIcon(theme.get_icon("mdi6.export-variant"))
        export_button.setToolTip("Pictures, meshes, films and reports")
        export_button.setToolButtonStyle(toolbar.toolButtonStyle())
        export_button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        export_button.setMenu(self._shell.menus["Export"])
        toolbar.addActions([self.open_action, self.save_action])
        toolbar.addWidget(export_button)
        toolbar.addSeparator()
        self.undo_action.setIconText("Undo")
        self.redo_action.setIconText("Redo")
        toolbar.addActions([self.undo_action, self.redo_action])
        toolbar.addWidget(_create_spacer())
        toolbar.addWidget(self._create_workspace_switcher())
        toolbar.addWidget(_create_spacer())
        toolbar.addAction(self.present_action)
        return toolbar

    def _create_workspace_switcher(self) -> QWidget:
        buttons = []
        for action in self.workspace_actions.values():
            button = theme.apply_style(QToolButton(), "workspace")
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setDefaultAction(action)
            buttons.append(button)
        return theme.apply_style(create_row(*buttons), "switcher")

    def _update_controls(self) -> None:
        self.workspace_actions[self._session.workspace].setChecked(True)
        document = self._session.document
        self._export_button.setEnabled(bool(document.visit.observations))
        for action in self._photo_actions:
            action.setEnabled(bool(document.visit.observations))
        for action, label in ((self.undo_action, document.undo_label), (self.redo_action, document.redo_label)):
            action.setEnabled(label is not None)
            action.setText(f"{action.iconText()}: {label.replace('&', '&&')}" if label else action.iconText())
            action.setToolTip("")

    def _populate_recent_menu(self) -> None:
        self._recent_menu.clear()
        for path in self._file_controller.recent_files.paths:
            self._recent_menu.addAction(str(path).replace("&", "&&"), partial(self._file_controller.open_paths, [path]))
        self._recent_menu.addSeparator()
        self._recent_menu.addAction("Clear this list", self._file_controller.recent_files.clear_paths)

    def _toggle_full_screen(self) -> None:
        self._window.setWindowState(self._window.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _show_about_dialog(self) -> None:
        from importlib.metadata import version

        message_box = dialogs.create_message_box(
            self._window, QMessageBox.Icon.NoIcon, ABOUT_TEXT.format(version=version("faceage-gui"))
        )
        message_box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        message_box.open()
