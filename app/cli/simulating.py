"""What the commands that simulate share: their options, a progress bar, and the headline table."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from app.cli.display import print_table
from app.cli.files import read_file
from app.design import Design, read_design
from app.errors import InputError, Problem
from app.simulation.checks import read_scenarios
from app.simulation.local import simulate
from app.simulation.plan import Plan
from app.simulation.summary import Row, Summary

MAX_JOBS = 1024
HEADLINE = (
    "success",
    "type_i_error",
    "power",
    "selected",
    "futility",
    "participants",
    "duration_days",
    "failures_avoided",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenarios", type=Path, metavar="SCENARIOS", help="the scenarios, in YAML or JSON")
    parser.add_argument("--trials", type=int, default=10_000, help="for each scenario (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="the same seed gives the same result (default: 1)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="processes (default: one a core)")
    parser.add_argument("--json", action="store_true", help="print every measure as JSON")


def read_plan(path: Path, arguments: argparse.Namespace, examples: int = 0) -> Plan:
    design: Design = read_file(path, read_design)
    scenarios = read_file(arguments.scenarios, lambda text: read_scenarios(text, design))
    return Plan(design, scenarios, arguments.trials, arguments.seed, examples)


def run_plan(plan: Plan, jobs: int) -> Row:
    if not 1 <= jobs <= MAX_JOBS:
        raise InputError(Problem(f"expected from 1 to {MAX_JOBS}", "jobs"))
    return simulate(plan, jobs, _with_bar)


def _with_bar(summaries: Iterator[Summary], total: int) -> Iterable[Summary]:
    if not sys.stderr.isatty():
        return summaries
    from rich.console import Console
    from rich.progress import track

    return track(summaries, "Simulating", total, console=Console(stderr=True), transient=True)


def cell(row: Row) -> str:
    """A value with its Monte Carlo error, to the digits that the error leaves."""
    digits = 0 if row["error"] >= 10 else 1 if row["error"] >= 0.1 or abs(row["value"]) >= 100 else 4
    return f"{row['value']:z,.{digits}f} ± {row['error']:.{digits}f}"


def crossed(rows: Iterable[Row], by: tuple[str, ...], across: str = "measure") -> list[Row]:
    """Tidy rows as a table with a line for each value of `by` and a column for each of `across`."""
    lines: dict[tuple[object, ...], Row] = {}
    for row in rows:
        key = tuple(row.get(name) for name in by)
        lines.setdefault(key, dict(zip(by, key, strict=True)))[str(row[across])] = cell(row)
    return list(lines.values())


def headline(result: Row) -> list[Row]:
    return [row for row in result["characteristics"] if row["measure"] in HEADLINE and row["arm"] is None]


def print_headline(result: Row) -> None:
    print(result["title"])
    print(f"{result['trials']:,} trials a scenario, seed {result['seed']}, design {result['design_hash'][:12]}")
    print_table(
        "The whole trial, ± Monte Carlo standard error",
        crossed(headline(result), ("scenario",)),
        ("scenario", *HEADLINE),
    )
