"""The `faceage` command. `faceage age` is `run_age` in cli/age.py; `faceage train head` is in cli/train_head.py."""

import atexit
import gc
import pkgutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from faceage_gui import cli
from faceage_gui.cli.console import print_diagnostic
from faceage_gui.cli.streams import configure_standard_streams
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.runtime.process import configure_allocator, ensure_jit_cache_directory, limit_blas_threads

COMMANDS = (
    *("demo", "fit", "age", "pose", "edit", "measure", "batch"),
    *("landmarks", "convert", "align", "average", "transform", "bench"),
)
COMMAND_GROUPS = {"train": "Train the bundled models.", "evaluate": "Measure accuracy on a data set."}
WINDOW_COMMAND = "window"
HELP_TEXT = """Turn a photograph into a 3D head, then age it, turn it and reshape it.

With no command, or with only a photo or a project, the window opens."""


def run_window(path: Annotated[Path | None, typer.Argument(help="A photo or a project.")] = None) -> None:
    """Open the window."""
    from faceage_gui.ui.app import run_application

    raise typer.Exit(run_application(path))


def _show_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        typer.echo(f"FaceAge {version('faceage-gui')}")
        raise typer.Exit


def _parse_global_options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def _create_group(help_text: str) -> typer.Typer:
    # Plain help: rich's takes longer to import than everything else together.
    return typer.Typer(
        help=help_text,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
    )


def _load_command(module: str) -> Callable[..., None]:
    return getattr(import_module(f"{cli.__name__}.{module}"), f"run_{module}")


def _build_app(first_argument: str) -> typer.Typer:
    """Build the application, importing only the command that `first_argument` names, if it names one."""
    app = _create_group(HELP_TEXT)
    app.callback(subcommand_metavar="[PHOTO | PROJECT | COMMAND [ARGS]...]")(_parse_global_options)
    app.command(WINDOW_COMMAND, hidden=True)(run_window)
    command_names = (
        [first_argument]
        if first_argument in (WINDOW_COMMAND, *COMMANDS, *COMMAND_GROUPS)
        else [*COMMANDS, *COMMAND_GROUPS]
    )
    modules = [module.name for module in pkgutil.iter_modules(cli.__path__)]
    for name in command_names:
        if name in COMMAND_GROUPS:
            group = _create_group(COMMAND_GROUPS[name])
            for module in modules:
                if module.startswith(f"{name}_"):
                    group.command(module.removeprefix(f"{name}_"))(_load_command(module))
            app.add_typer(group, name=name)
        elif name != WINDOW_COMMAND:
            app.command(name)(_load_command(name))
    return app


def _is_window_invocation(arguments: list[str]) -> bool:
    """Return whether `arguments` open the window. A word that is not a file is taken for a mistyped command."""
    if not arguments:
        return True
    first_argument = arguments[0]
    is_command = first_argument in (*COMMANDS, *COMMAND_GROUPS) or first_argument.startswith("-")
    return not is_command and (not first_argument.isalpha() or Path(first_argument).is_file())


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """Raise `SystemExit` on the first termination signal, so that workers stop and `finally` blocks run."""
    defaults = signal.SIG_DFL, signal.default_int_handler  # a signal that is ignored, as under nohup, stays so
    previous_handlers = {
        number: handler
        for number in signal.Signals
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP")
        and threading.current_thread() is threading.main_thread()
        and (handler := signal.getsignal(number)) in defaults
    }
    is_exiting = False

    def handle_signal(number: int, _: object) -> None:
        nonlocal is_exiting
        if not is_exiting:  # a closed terminal sends SIGHUP twice, and the second must not interrupt the cleanup
            is_exiting = True
            sys.exit(128 + number)

    for number in previous_handlers:
        signal.signal(number, handle_signal)
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 1 for bad input, 2 for bad usage, or 128 plus the number of a signal."""
    configure_standard_streams()
    argv = list(sys.argv[1:] if arguments is None else arguments)
    if _is_window_invocation(argv):
        argv.insert(0, WINDOW_COMMAND)
    ensure_jit_cache_directory()
    limit_blas_threads()
    if argv[0] != WINDOW_COMMAND:  # the window is long-running, and configures the allocator itself
        configure_allocator()
    try:
        with nullcontext() if argv[0] == WINDOW_COMMAND else _exit_on_signals():
            exit_code = _build_app(argv[0])(argv, prog_name="faceage", standalone_mode=False)
    except FaceAgeError as error:
        print_diagnostic(f"faceage: {error}")
        exit_code = 1
    except MemoryError:
        print_diagnostic("faceage: out of memory")
        exit_code = 1
    except typer.TyperException as error:
        print_diagnostic(f"faceage: {' '.join(error.format_message().split())} (see --help)")
        exit_code = error.exit_code
    atexit.register(gc.freeze)  # skips the final garbage collection, which takes 0.1 s
    sys.exit(exit_code or 0)
