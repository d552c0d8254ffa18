"""Deferred loading after the window is shown: the models, the panels, and last the viewport."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from importlib import import_module

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QIcon, QOpenGLContext, QSurfaceFormat

from faceage_gui.core.errors import Progress
from faceage_gui.ui.messages import StatusBar
from faceage_gui.ui.panels.base import Panel
from faceage_gui.ui.session import Session
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.sidebar import PANEL_SPECS
from faceage_gui.ui.widgets.input_guard import install_input_guard
from faceage_gui.ui.workers import Task

NO_OPENGL_MESSAGE = (
    "The 3D view needs OpenGL 3.2, which this computer does not offer.\n\n"
    "Everything else works: the result, the fit and all exports. "
    "A newer graphics driver, or Mesa on Linux, brings the 3D view."
)

logger = logging.getLogger(__name__)


def is_opengl_available() -> bool:
    surface_format = QSurfaceFormat()
    surface_format.setVersion(3, 2)
    surface_format.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    context = QOpenGLContext()
    context.setFormat(surface_format)
    return context.create() and context.format().version() >= (3, 2)  # type: ignore[operator]


class StartupSequence(QObject):
    def __init__(self, session: Session, shell: Shell, status_bar: StatusBar) -> None:
        super().__init__(session)
        self._session, self._shell, self._status_bar = session, shell, status_bar
        self.panels: dict[str, Panel] = {}
        self._pending_callbacks: list[Callable[[], object]] | None = []
        self._exit_stack = ExitStack()
        self._steps = self._generate_steps()
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(lambda: next(self._steps, None))
        self._timer.start()
        self.is_finished = False

    def call_when_ready(self, callback: Callable[[], object]) -> None:
        """Call `callback` once the models and panels have loaded."""
        if self._pending_callbacks is None:
            callback()
        else:
            self._pending_callbacks.append(callback)

    def close(self) -> None:
        self._timer.stop()
        self._exit_stack.close()

    def _start_background_step(self, label: str, function: Callable[[Progress], object]) -> None:
        """Run `function` in a worker, then resume. If it failed, the next step raises and reports the same error."""
        task = Task(label, is_persistent=True, can_cancel=False)
        self._session.tasks.start_task(task, function, lambda _: self._timer.start(), lambda _: self._timer.start())

    def _generate_steps(self) -> Iterator[None]:
        """Load incrementally; each `yield` returns to the event loop."""
        session, shell = self._session, self._shell
        yield self._start_background_step("Starting", partial(_load_modules_and_models, self._session))  # type: ignore[func-returns-value]
        from faceage_gui.models.bundled import RESOURCE_DIRECTORY
        from faceage_gui.runtime.compilation import report_compilation
        from faceage_gui.ui.views.result import ResultView

        shell.window().setWindowIcon(QIcon(str(RESOURCE_DIRECTORY / "icon.png")))
        self._exit_stack.enter_context(
            report_compilation(lambda text: self._status_bar.compilation_status_changed.emit(text or ""))
        )
        shell.add_view("Result", ResultView(session))
        for spec in PANEL_SPECS:
            try:
                self.panels[spec.name] = _load_panel_class(spec.name)(session, shell)
                shell.sidebar.add_panel(spec.name, self.panels[spec.name])
            except Exception as error:  # the other panels remain usable
                shell.sidebar.buttons[spec.name].setEnabled(False)
                session.report_error(error)
            yield self._timer.start()
        install_input_guard(shell)
        shell.show_workspace(session.workspace)
        callbacks, self._pending_callbacks = self._pending_callbacks or [], None
        for callback in callbacks:
            callback()

        yield self._start_background_step(
            "Starting the 3D view", lambda _: import_module("faceage_gui.ui.views.viewport")
        )  # type: ignore[func-returns-value]
        try:
            for _ in self._add_viewport():
                yield self._timer.start()
        except Exception:
            logger.exception("The 3D view could not start")
        if shell.head_pane.viewport is None:
            shell.head_pane.show_unavailable(NO_OPENGL_MESSAGE)
        self.is_finished = True

    def _add_viewport(self) -> Iterator[None]:
        if is_opengl_available():
            from faceage_gui.ui.views.viewport import Viewport

            yield
            viewport = Viewport(self._session)
            shell = self._shell
            shell.head_pane.set_viewport(viewport)
            yield
            if not self._session.visit.observations:
                with shell.expose_viewport():
                    yield
                    yield from viewport.precompile_shaders(
                        self._session.models.head.mesh, self._session.models.head.shape.mean
                    )


def _load_panel_class(name: str) -> Callable[[Session, Shell], Panel]:
    """Import the class of a panel: `AgePanel` in panels/age.py for `name` "Age"."""
    panel_class: Callable[[Session, Shell], Panel] = getattr(
        import_module(f"faceage_gui.ui.panels.{name.lower()}"), f"{name}Panel"
    )
    return panel_class


def _load_modules_and_models(session: Session, progress: Progress) -> None:
    for module in ("face", "workflows.age_series", "runtime.compilation", "ui.views.result"):
        import_module(f"faceage_gui.{module}")

    progress(0.5, "Loading the models")
    _ = session.models.head, session.models.detector
    for spec in PANEL_SPECS:
        _load_panel_class(spec.name)
