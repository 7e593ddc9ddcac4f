"""Doing a trial again from its records: each allocation, each analysis and each release."""

from bisect import bisect
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np

from app.conduct import cuts
from app.conduct.analysis_job import agrees
from app.conduct.history import Record
from app.conduct.in_force import InForce
from app.conduct.records import Records
from app.conduct.verification import Finding
from app.design import Design, parse_design
from app.engine import single
from app.engine.analysis import apply, pause_for_safety, skip
from app.engine.assignment import PURPOSES
from app.engine.state import Look, State
from app.stats.posterior import Precision


def replay(records: Records) -> Iterator[Finding]:
    """For records that `check_history` has passed. The draws are taken as stored, since they need the secret."""
    trial = next(records("trials"))
    if trial["activated_at"] is None:
        return
    trial["activated_at"] = datetime.fromisoformat(trial["activated_at"])
    designs = {row["version"]: parse_design(row["document"]) for row in records("designs")}
    sites = {row["id"]: row["number"] for row in records("sites")}
    releases = list(records("releases"))
    yield from _allocations(records, designs, sites, releases)
    yield from _runs(records, trial, designs, sites, releases)
    yield from _releases(records, designs[trial["design_version"]], releases)


def _allocations(
    records: Records, designs: dict[int, Design], sites: dict[str, int], releases: list[dict[str, Any]]
) -> Iterator[Finding]:
    entries, current = [release["entry"] for release in releases], None
    tallies: dict[str, list[int]] = {}
    for number, row in enumerate(records("allocations"), 1):
        release = bisect(entries, row["entry"]) - 1
        if current is None or current.release != release:
            state = single.from_json(State, releases[release]["state"])
            current = InForce(designs[row["design_version"]], state, release, sites)
        full = current.full_arms(lambda _: tallies)
        draws = [row["draws"][purpose] for purpose in PURPOSES]
        again = current.assign(row["factors"], row["site"], draws, full, lambda _: tallies)
        if (
            again is None
            or not current.accruing(number - 1, full)
            or (number, release, again.arm) != (row["number"], row["release"], row["arm"])
            or not _same(again.probabilities, row["probabilities"])
        ):
            yield Finding("allocations", row["entry"], f"Allocation {row['number']} does not replay.")
        tallies.update(again.tallies if again else {})


def _runs(
    records: Records, trial: Record, designs: dict[int, Design], sites: dict[str, int], releases: list[dict[str, Any]]
) -> Iterator[Finding]:
    analyses = {row["id"]: row for row in records("analyses")}
    allocated = _dated(records("allocations"), cuts.ALLOCATION_COLUMNS, "randomized_at")
    reported = _dated(records("outcomes"), cuts.OUTCOME_COLUMNS, "received_at")
    for run in records("runs"):
        analysis = analyses[run["analysis"]]
        design, look = designs[analysis["design_version"]], single.from_json(Look, analysis["look"])
        state = single.from_json(State, releases[analysis["release"]]["state"])
        cut = ([row for row in rows if row["entry"] <= analysis["cut_counter"]] for rows in (allocated, reported))
        data = cuts.as_data(trial, design, sites, *cut)
        _, results = single.analyse(design, state, data, look, int(run["seed"]), Precision(**run["precision"]))
        place = f"Analysis {run['analysis']}, run {run['number']}"
        if not agrees(run["results"], results):
            yield Finding("runs", run["entry"], f"{place}: its data gives other counts or quantities.")
        elif not run["proposal"]["failed"]:
            after = single.replay(design, state, data, look, run["results"]).after
            if not _same(single.to_json(after), run["proposal"]["after"]):
                yield Finding("runs", run["entry"], f"{place}: its quantities give another proposal.")


def _releases(records: Records, design: Design, releases: list[dict[str, Any]]) -> Iterator[Finding]:
    looks = {row["id"]: row["look"] for row in records("analyses")}
    runs = [(run["analysis"], run["entry"], run["proposal"]) for run in records("runs")]
    state = State.initial(design)
    for row in releases:
        known = [
            proposal for analysis, entry, proposal in runs if analysis == row["analysis"] and entry <= row["entry"]
        ]
        standing = next((proposal for proposal in known if not proposal["failed"]), known[-1] if known else None)
        expected: State | None = None
        match row["cause"]:
            case "activation":
                expected = State.initial(design)
            case "release" if standing:
                expected = apply(state, single.proposal_from_json(standing))
            case "safety" if standing:
                expected = pause_for_safety(state, single.proposal_from_json(standing))
            case "rejection":
                expected = skip(state, single.from_json(Look, looks[row["analysis"]]))
            case "resumption":
                expected = single.resume(design, state, row["arm"])
        if expected is None or not _same(single.to_json(expected), row["state"]):
            yield Finding("releases", row["entry"], f"Release {row['number']} does not follow from the one before.")
        state = single.from_json(State, row["state"])


def _dated(rows: Iterator[dict[str, Any]], columns: tuple[str, ...], time: str) -> list[Record]:
    return [{name: row[name] for name in columns} | {time: datetime.fromisoformat(row[time])} for row in rows]


def _same(one: Record, other: Record) -> bool:
    """Equal, but for the last digits that another machine's arithmetic may change."""
    return one == other or (
        one.keys() == other.keys() and all(np.allclose(one[name], other[name], rtol=1e-9, atol=0) for name in one)
    )
