"""`equipoise upload`: send a file of outcomes to a running service."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

from app.cli import client
from app.cli.display import print_json, print_table
from app.cli.files import moment, read_data, read_file
from app.design.reading import read

SHOWN = 20
TITLES = {"new": "New", "changed": "Changed", "refused": "Refused", "unmatched": "Stored, but not in the source"}


def configure(parser: argparse.ArgumentParser) -> None:
    client.configure(parser)
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="CSV, Excel, REDCap, ODM, SAS transport or Dataset-JSON"
    )
    parser.add_argument("--mapping", type=Path, help="without one, the columns are participant and each endpoint")
    parser.add_argument("--dry-run", action="store_true", help="show what would happen, and store no outcome")
    parser.add_argument("--exported-at", type=moment, metavar="TIME", help="when the file was made")
    parser.add_argument("--reconcile", action="store_true", help="list the stored values that the file lacks")
    parser.add_argument("--clear-blanks", action="store_true", help="an empty cell makes a stored value missing")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    """Exits with 1 if some values were refused and the others taken."""
    options = {name: getattr(arguments, name) for name in ("dry_run", "reconcile", "clear_blanks")}
    options["name"] = arguments.data.name[-128:]
    if arguments.exported_at:
        options["exported_at"] = arguments.exported_at.isoformat()
    with client.connected(arguments) as api:
        if arguments.mapping:
            saved = read_file(arguments.mapping, lambda text: read(text, lambda raw: api.submit("mappings", raw)))
            options["mapping"] = saved["id"]
        found = read_data(arguments.data, lambda file: api.send("POST", "imports", params=options, content=file).json())
        if found["status"] in ("queued", "running"):
            print(f"A worker will read this as import {found['id']}. Ctrl-C only stops the waiting.", file=sys.stderr)
        while found["status"] in ("queued", "running"):
            time.sleep(0.5)
            found = api.get(f"imports/{found['id']}")
    if found["status"] == "failed":
        print(f"{arguments.data}: {found['error']}", file=sys.stderr)
        return 2
    (print_json if arguments.json else _present)(found)
    return 1 if found["counts"]["refused"] else 0


def _present(found: dict[str, Any]) -> None:
    title = "A dry run, which stored nothing" if found["dry_run"] else f"Import {found['id']}"
    print(f"{title}{' (test trial)' * found['test']}")
    print_findings(found)


def print_findings(found: dict[str, Any]) -> None:
    """What became of the values of an upload or a pull."""
    counts = found["counts"]
    results = ", ".join(f"{counts[name]:,} {name}" for name in ("new", "changed", "unchanged", "refused"))
    print(f"  {counts['values']:,} values of {counts['participants']:,} participants: {results}.")
    for name, title in TITLES.items():
        part = f", the first {SHOWN} of {counts[name]:,} (--json lists more)" if counts[name] > SHOWN else ""
        print_table(title + part, found[name][:SHOWN])
    for note in found["notes"]:
        print(f"\nNote: {note}.")
