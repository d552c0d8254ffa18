"""The container of the panes, sidebar and menus, to which panels add their views and actions."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QHBoxLayout, QMenu, QSplitter, QStackedLayout, QVBoxLayout, QWidget

from faceage_gui.document.state import Visit, Workspace
from faceage_gui.ui import theme
from faceage_gui.ui.panes import HeadPane, PhotoPane
from faceage_gui.ui.sidebar import Sidebar
from faceage_gui.ui.viewport_model import ViewportModel
from faceage_gui.ui.warning_banner import WarningBanner
from faceage_gui.ui.workspaces import WORKSPACE_SPECS

Shortcut = str | QKeySequence | QKeySequence.StandardKey


class Shell(QWidget):
    presentation_mode_changed = Signal(bool)
    workspace_requested = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.menus = {name: QMenu(f"&{name}", self) for name in ("File", "Export", "Edit", "View", "Tools", "Help")}
        self.menus["Export"].setTitle("E&xport")
        self.is_presenting = False
        self.workspace = Workspace.AGE
        self._workspaces_by_action: dict[QAction, Collection[Workspace]] = {}
        # A click on anything that takes no focus, such as the 3D head, takes it from the last number box.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.photo_pane, self.head_pane, self.sidebar = PhotoPane(), HeadPane(), Sidebar()
        self.banner = WarningBanner()
        self._wide_view_names: set[str] = set()
        self._reconstruction_actions: list[QAction] = []
        self._has_reconstruction = self._is_side_by_side = False

        splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        splitter.addWidget(self.photo_pane)
        splitter.addWidget(self.head_pane)
        splitter.setSizes([1000, 1000])
        self._editor_page = QWidget(autoFillBackground=True)
        row_layout = QHBoxLayout(self._editor_page)
        centre_layout = QVBoxLayout()
        centre_layout.addWidget(self.banner)
        centre_layout.addWidget(splitter, 1)
        row_layout.addLayout(centre_layout, 1)
        row_layout.addWidget(self.sidebar)
        pages = QWidget()
        self._pages = QStackedLayout(pages)
        self._pages.addWidget(self._editor_page)
        self._bottom_bars = QWidget()
        column_layout = QVBoxLayout(self)
        column_layout.addWidget(pages, 1)
        column_layout.addWidget(self._bottom_bars)
        for layout in (row_layout, centre_layout, column_layout, QVBoxLayout(self._bottom_bars)):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(0)
        self.sidebar.panel_changed.connect(lambda panel: self.show_view(panel.view_name))
        self.photo_pane.view_changed.connect(self._update_visibility)
        # Otherwise Qt passes the focus from a hidden control to an arbitrary one, such as a number box.
        self.sidebar.panel_about_to_change.connect(lambda: self.setFocus())
        self.show_workspace(self.workspace)

    def show_workspace(self, workspace: Workspace) -> None:
        """Show only the panels, views and actions of `workspace`, and select its main panel."""
        self.workspace = workspace
        spec = WORKSPACE_SPECS[workspace]
        for action, workspaces in self._workspaces_by_action.items():
            action.setVisible(workspace in workspaces)
        self.sidebar.set_available_panels(spec.panel_names)
        self.photo_pane.set_available_views(spec.view_names)
        self.sidebar.show_panel(spec.panel_names[0])
        self._update_visibility()

    def set_welcome_page(self, page: QWidget) -> None:
        """Set the page that is shown while no photo is open."""
        self._welcome_page = page
        self._pages.setCurrentIndex(self._pages.addWidget(page))

    @contextmanager
    def expose_viewport(self) -> Iterator[None]:
        """Temporarily show the viewport at 1 × 1 pixel, because OpenGL initialises only in a visible widget."""
        viewport = self.head_pane.viewport
        assert viewport
        maximum_size = viewport.maximumSize()
        viewport.setMaximumSize(1, 1)
        self._pages.setStackingMode(QStackedLayout.StackingMode.StackAll)
        self._welcome_page.raise_()
        yield
        self._pages.setStackingMode(QStackedLayout.StackingMode.StackOne)
        for page in (self._editor_page, self._welcome_page):
            page.setVisible(page is self._pages.currentWidget())
        viewport.setMaximumSize(maximum_size)

    def add_view(self, name: str, view: QWidget, is_wide: bool = False) -> None:
        """Add a tab to the photo pane. If `is_wide`, the view also takes the head pane's space."""
        if is_wide:
            self._wide_view_names.add(name)
        self.photo_pane.add_view(name, view)

    def show_view(self, name: str) -> None:
        self.photo_pane.show_view(name)

    def show_panel(self, name: str) -> None:
        """Select the panel, switching to the first workspace that has it if the current one does not."""
        candidates = (self.workspace, *Workspace)
        self.workspace_requested.emit(next(each for each in candidates if name in WORKSPACE_SPECS[each].panel_names))
        self.sidebar.show_panel(name)

    def add_bottom_bar(self, bar: QWidget) -> None:
        """Add `bar` below the panes, in the Delineate workspace. Its owner shows and hides it."""
        layout = self._bottom_bars.layout()
        assert layout
        layout.addWidget(bar)

    def add_menu_action(
        self,
        menu_name: str,
        text: str,
        slot: Callable[[], object],
        shortcut: Shortcut | None = None,
        icon_name: str | None = None,
        requires_reconstruction: bool = True,
        workspaces: Collection[Workspace] = tuple(Workspace),
    ) -> QAction:
        """Add an action that is visible, and whose `shortcut` is active, only in `workspaces`."""
        action = QAction(text, self, visible=self.workspace in workspaces)
        self._workspaces_by_action[action] = workspaces
        action.triggered.connect(lambda: slot())
        if shortcut:
            action.setShortcut(QKeySequence(shortcut))
            shortcut_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            action.setToolTip(f"{action.toolTip()} ({shortcut_text})")
        if icon_name:
            action.setIcon(theme.get_icon(icon_name))
        if requires_reconstruction:
            action.setEnabled(self._has_reconstruction)
            self._reconstruction_actions.append(action)
        # Some menus keep their last group, such as Quit, at the end.
        last_separator = self.menus[menu_name].findChild(QAction, "end", Qt.FindChildOption.FindDirectChildrenOnly)
        self.menus[menu_name].insertAction(last_separator, action)  # type: ignore[arg-type]
        self.addAction(action)  # so that its shortcut works while the menus are hidden
        return action

    def set_presentation_mode(self, is_presenting: bool) -> None:
        """Hide or restore every control around the views."""
        self.is_presenting = is_presenting
        for control in (self.sidebar, self.photo_pane.header, self.head_pane.header):
            control.setVisible(not is_presenting)
        self._update_visibility()
        self.presentation_mode_changed.emit(is_presenting)

    def show_viewport_model(self, viewport_model: ViewportModel) -> None:
        self.head_pane.show_viewport_model(viewport_model)
        if self._is_side_by_side != viewport_model.is_side_by_side:
            self._is_side_by_side = viewport_model.is_side_by_side
            self._update_visibility()

    def _update_visibility(self) -> None:
        """Give the whole centre to a wide view, to a workspace without a head, or to two heads side by side."""
        is_wide = (
            self.photo_pane.current_view_name in self._wide_view_names or not WORKSPACE_SPECS[self.workspace].shows_head
        )
        self._bottom_bars.setVisible(self.workspace is Workspace.DELINEATE and not self.is_presenting)
        self.head_pane.setVisible(not is_wide)
        is_comparing = self._is_side_by_side and self.photo_pane.current_view_name == "Result"
        self.photo_pane.setVisible(is_wide or not (is_comparing and self.head_pane.viewport))

    def show_visit(self, visit: Visit) -> None:
        self._pages.setCurrentIndex(0 if visit.observations else 1)
        self.photo_pane.show_visit(visit)
        self.banner.show_visit(visit)
        if self._has_reconstruction != bool(visit.reconstruction):
            self._has_reconstruction = bool(visit.reconstruction)
            for action in self._reconstruction_actions:
                action.setEnabled(self._has_reconstruction)
        if self.is_presenting and not visit.observations:
            self.set_presentation_mode(False)
