"""Doing a trial again from its records: each allocation, each kit, each analysis and each release."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from app.conduct import cuts, stock, tables
from app.conduct.analysis_job import agrees
from app.conduct.history import Record
from app.conduct.in_force import InForce, Version
from app.conduct.records import Records, dated
from app.conduct.regimens import arms_of, counts_of, ruled_out
from app.conduct.standing import Kind
from app.conduct.verification import Finding
from app.engine import doses, single
from app.engine.amendments import carry_over
from app.engine.analysis import apply, pause_for_safety, skip
from app.engine.assignment import PURPOSES
from app.engine.records import data_of
from app.engine.state import Look, State
from app.infra.memory import uncollected
from app.stats.posterior import Precision


@dataclass(frozen=True)
class _Trial:
    """The small tables. The large ones are read row by row."""

    records: Records
    row: Record
    versions: list[Version]
    sites: dict[str, Record]
    releases: list[Record]


def replay(records: Records) -> Iterator[Finding]:
    """For records that `check_history` has passed. The draws are taken as stored: `check_draws` checks those."""
    row = next(dated(records, tables.trials))
    if row["activated_at"] is None:
        return
    versions = [Version.of(each) for each in records("designs")]
    trial = _Trial(records, row, versions, {each["id"]: each for each in records("sites")}, list(records("releases")))
    yield from _allocations(trial)
    yield from _kits(trial)
    yield from _runs(trial)
    yield from _releases(trial)


def _allocations(trial: _Trial) -> Iterator[Finding]:
    entries, pauses = [release["entry"] for release in trial.releases], list(dated(trial.records, tables.pauses))
    current, number, participants, by_arm = None, 0, 0, Counter[str]()
    tallies: dict[str, list[int]] = {}
    earlier: dict[str, list[Record]] = {}  # By participant, what their later allocations depend on.
    recorded: dict[str, list[Record]] = {}
    for event in trial.records("events") if trial.versions[-1].design.lines else ():
        recorded.setdefault(event["participant"], []).append(event)
    for number, row in enumerate(dated(trial.records, tables.allocations), 1):
        release = trial.releases[bisect(entries, row["entry"]) - 1]
        if current is None or current.release != release["number"]:
            versions, state = trial.versions[: release["design_version"]], single.from_json(State, release["state"])
            if current and len(versions) > len(current.versions):
                by_arm = Counter(counts_of(versions[-1], islice(trial.records("allocations"), number - 1)))
            current = InForce(versions, state, release["number"], trial.sites, pauses)
        replays = (number, current.release) == (row["number"], row["release"])
        before = earlier.setdefault(row["participant"], [])
        known = (event for event in recorded.get(row["participant"], ()) if event["entry"] < row["entry"])
        given = (*ruled_out(current.design, before, known), *arms_of(before))
        participants += all(each["line"] != row["line"] for each in before)
        if row["arm"] is None:
            replays &= row["domain"] in current.design.nested
            replays &= row["origin"] != "drawn" or current.offered(row, by_arm, (), given) is None
        elif row["origin"] != "drawn":
            tallies.update(current.tallies_after(row, row["arm"], lambda _: tallies, given))
        elif current.has_room(participants - 1, by_arm) and (
            offered := current.offered(row, by_arm, row["no_kit"], given)
        ):
            again = current.assign(offered, [row["draws"][purpose] for purpose in PURPOSES], lambda _: tallies)
            replays &= again.arm == row["arm"] and _same(again.probabilities, row["probabilities"])
            tallies.update(again.tallies)
        else:
            replays = False
        if not replays:
            yield Finding("allocations", row["entry"], f"Allocation {row['number']} does not replay.")
        by_arm.update(current.count_keys(row, given))
        before.append({name: row[name] for name in ("line", "arm", "factors")})
    if current and len(current.versions) < len(trial.versions):
        by_arm = Counter(counts_of(trial.versions[-1], trial.records("allocations")))
    if (trial.row["allocations"], trial.row["participants"], trial.row["by_arm"]) != (number, participants, by_arm):
        yield Finding("trials", 1, "The trial's running totals are not those of its allocations.")


def _kits(trial: _Trial) -> Iterator[Finding]:
    """Each kit went to one participant, and holds their arm."""
    used = (row for row in trial.records("kits") if row["status"] == stock.DISPENSED)
    kits = {row["code"]: (row["participant"], row["arm"], row["site"]) for row in used}
    given = {(row["participant"], row["arm"], row["site"]) for row in trial.records("envelopes")}
    for row in trial.records("allocations") if trial.versions[-1].design.blinding == "double" else ():
        given.add(holder := (row["participant"], row["arm"], row["site"]))
        if (row["kit"] or row["origin"] == "drawn") and kits.get(row["kit"]) != holder:
            yield Finding("allocations", row["entry"], f"The kit of allocation {row['number']} is not of its arm.")
    for row in trial.records("events"):
        if row["kind"] == Kind.KIT_ISSUED:
            issued = kits.get(row["details"]["kit"])
            if issued not in given or issued[0] != row["participant"]:
                yield Finding("events", row["entry"], f"A further kit of {row['participant']} is not of their arm.")


def _runs(trial: _Trial) -> Iterator[Finding]:
    analyses = {row["id"]: row for row in trial.records("analyses")}
    with uncollected():
        rows = cuts.Rows(*(list(dated(trial.records, table, columns)) for table, columns in cuts.COLUMNS.items()))
    for run in trial.records("runs"):
        analysis = analyses[run["analysis"]]
        version, look = trial.versions[analysis["design_version"] - 1], single.from_json(Look, analysis["look"])
        design, state = version.design, single.from_json(State, trial.releases[analysis["release"]]["state"])
        data = data_of(design, cuts.participants(trial.row, version, trial.sites, rows.up_to(analysis["cut_counter"])))
        _, results = single.analyse(design, state, data, look, int(run["seed"]), Precision(**run["precision"]))
        place = f"Analysis {run['analysis']}, run {run['number']}"
        if not agrees(run["results"], results):
            yield Finding("runs", run["entry"], f"{place}: its data gives other counts or quantities.")
        elif not run["proposal"]["failed"]:
            after = single.replay(design, state, data, look, run["results"]).after
            if not _same(single.to_json(after), run["proposal"]["after"]):
                yield Finding("runs", run["entry"], f"{place}: its quantities give another proposal.")


def _releases(trial: _Trial) -> Iterator[Finding]:
    looks = {row["id"]: row["look"] for row in trial.records("analyses")}
    closed = {row["version"]: row["closed"] for row in trial.records("designs")}
    runs = [(run["analysis"], run["entry"], run["proposal"]) for run in trial.records("runs")]
    before = trial.versions[trial.releases[0]["design_version"] - 1].design
    state = State.initial(before)
    for row in trial.releases:
        known = [each for analysis, entry, each in runs if analysis == row["analysis"] and entry <= row["entry"]]
        standing = next((proposal for proposal in known if not proposal["failed"]), known[-1] if known else None)
        design = trial.versions[row["design_version"] - 1].design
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
            case "lower_dose" if row["arm"] in doses.lower_arms(design, state):
                expected = doses.lowered(design, state, row["arm"])
            case "amendment":
                expected = carry_over(before, state, design, closed[row["design_version"]])
        if expected is None or not _same(single.to_json(expected), row["state"]):
            yield Finding("releases", row["entry"], f"Release {row['number']} does not follow from the one before.")
        before, state = design, single.from_json(State, row["state"])


def _same(one: Record, other: Record) -> bool:
    """Equal, but for the last digits that another machine's arithmetic may change."""

    def close(first: Any, second: Any) -> bool:
        return np.shape(first) == np.shape(second) and np.allclose(first, second, rtol=1e-9, atol=0)

    return one == other or (one.keys() == other.keys() and all(close(one[name], other[name]) for name in one))
