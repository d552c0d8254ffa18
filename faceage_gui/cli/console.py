"""Options, progress display, diagnostics and JSON output that the commands share."""

import json
import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from faceage_gui.core.errors import Progress, ignore_progress

LOG_INTERVAL_SECONDS = 5

OutputOption = Annotated[Path, typer.Option("--output", "-o", help="Where to write the result.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Also replace projects, landmark files and files that FaceAge did not make.")
]


def refuse_unused_options(context: str, **options: object) -> None:
    """Raise a usage error if any of `options` was given, that is, is not None. `context` ends the message."""
    if names := [f"--{name.replace('_', '-')}" for name, value in options.items() if value is not None]:
        raise typer.BadParameter(f"{' and '.join(names)} {'does' if len(names) == 1 else 'do'} not apply {context}")


def print_diagnostic(text: str) -> None:
    """Print `text` to stderr as one line, escaping unprintable characters."""
    typer.echo(
        "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text), file=sys.stderr
    )


def print_json(value: Any) -> None:
    """Print `value` as JSON, with arrays as lists and NaN as null."""
    typer.echo(json.dumps(_convert_to_json_types(value), indent=2))


def _convert_to_json_types(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _convert_to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json_types(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


@contextmanager
def show_progress(log_if_redirected: bool = False) -> Iterator[Progress]:
    """Show a transient bar if stderr is a terminal; otherwise, with `log_if_redirected`, log periodically."""
    if not sys.stderr.isatty():
        yield _create_progress_logger() if log_if_redirected else ignore_progress
        return
    from rich import console, progress

    from faceage_gui.runtime.compilation import report_compilation

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.BarColumn(20),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}{task.fields[compilation_status]}", markup=False),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    task = bar.add_task("", total=1.0, compilation_status="")
    with bar, report_compilation(lambda text: bar.update(task, compilation_status=f". {text}" if text else "")):
        yield lambda fraction, message: bar.update(task, completed=fraction, description=message)


def _create_progress_logger() -> Progress:
    next_log_time = 0.0

    def log_progress(fraction: float, message: str) -> None:
        nonlocal next_log_time
        if time.monotonic() >= next_log_time:
            next_log_time = time.monotonic() + LOG_INTERVAL_SECONDS
            print_diagnostic(f"{fraction:4.0%} {message}")

    return log_progress
