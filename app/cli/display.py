"""Results on standard output: tables for people, and JSON for programs."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

Rows = Sequence[Mapping[str, Any]]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(title: str, rows: Rows, columns: Sequence[str] | None = None) -> None:
    """Print a blank line and the table, or nothing if it has no rows."""
    if rows:
        print(f"\n{table(title, rows, columns)}")


def table(title: str, rows: Rows, columns: Sequence[str] | None = None) -> str:
    """Tidy rows in aligned columns, by default all of them. Nothing is cut to fit the terminal."""
    shown = []
    for name in columns or dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        if all(value is None for value in values) or (name == "population" and all(each == "all" for each in values)):
            continue
        cells = [name.replace("_", " "), *(_cell(value, name) for value in values)]
        numeric = any(type(value) in (int, float) for value in values)
        width = max(map(len, cells))
        shown.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    return "\n  ".join([title, *("  ".join(line).rstrip() for line in zip(*shown, strict=True))])


def _cell(value: object, column: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if column == "error":
            return f"{value:.2g}"
        return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else str(value)
