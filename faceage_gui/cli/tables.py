"""Experiments' results as tables on the terminal."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any


def print_tables(tables: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """Print each table under its title, with the keys of its rows as column headers."""
    from rich.console import Console
    from rich.table import Column, Table

    for title, rows in tables.items():
        table = Table(*(Column(column.replace("_", " "), overflow="fold") for column in rows[0]), title=title, box=None)
        for row in rows:
            table.add_row(*(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row.values()))
        Console(width=None if sys.stdout.isatty() else 200, markup=False, emoji=False).print(table, "")
