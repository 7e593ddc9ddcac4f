"""An analysis's stored results as tables. All of it is unblinded data."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from app.design import Design
from app.engine.results import Row
from app.reports import wording
from app.reports.document import Table, grouped, narrowed
from app.reports.sections import decisions
from app.stats.layout import ALL

STAGES = {
    "waiting": "Waiting its turn",
    "running": "Running",
    "pending": "Needs approval",
    "held": "Held: numbers failed",
    "queried": "Held: implausible",
    "released": "Released",
    "rejected": "Rejected",
    "superseded": "Superseded",
}
CHECKS = {
    "direction": "The model agrees in direction with the raw outcomes",
    "jump": "No probability jumps, or moves against the outcomes",
    "completeness": "No arm has many more missing outcomes than the others",
    "allocations": "The numbers allocated fit the probabilities that were in force",
}


def title(row: Row) -> str:
    """`look` is the look's number in results, and its whole record in a listing."""
    number = row["look"]["number"] if isinstance(row["look"], dict) else row["look"]
    return f"Look {number}" if row["kind"] == "planned" and number else decisions.KINDS[row["kind"]]


def conclusions(design: Design, found: Row) -> list[str]:
    ending = [decisions.ENDINGS.get(found["ending"], "The trial ends.")] if found["ending"] else []
    return [*decisions.in_words(found["decisions"], wording.Names(design)), *ending]


def checks(found: Row) -> list[dict[str, Any]]:
    """Those that had something to look at, each with its doubts."""
    numbers = {"claim": "The numbers pass their diagnostics", "holds": list(filter(None, [found["failure"]]))}
    own = ((claim, found["checks"].get(name)) for name, claim in CHECKS.items())
    return [numbers, *({"claim": c, "holds": [r["hold"] for r in rows if r["hold"]]} for c, rows in own if rows)]


def tables(design: Design, found: Row) -> Iterator[Table]:
    for key, heading in (("quantities", "Quantities"), ("safety_quantities", "Quantities of the safety rules")):
        cells: dict[tuple[str, str], dict[str, str]] = {}
        for row in found[key]:
            cells.setdefault((row["population"], row["arm"]), {})[row["name"]] = _estimate(row)
        names = list(dict.fromkeys(row["name"] for row in found[key]))
        rows = ((_group(at), [arm, *(own.get(n, wording.NONE) for n in names)]) for (at, arm), own in cells.items())
        if cells:
            note = "Before any rule acted, ± the numerical error."
            yield from narrowed(Table(heading, ["Arm", *names], grouped(rows), note))
    for endpoint in dict.fromkeys(row["endpoint"] for row in found["counts"]):
        own = [row for row in found["counts"] if row["endpoint"] == endpoint]
        columns = [name for name in ("randomized", "observed", "events", "pending", "missing") if name in own[0]]
        yield _by_arm(f"Outcomes: {endpoint}", columns, own, lambda row, name: f"{row[name]:,}")


def proposal(found: Row) -> Table:
    status = {(row["arm"], row["population"]): row["status"] for row in found["arms"]}
    rows = [row | {"state": status.get((row["arm"], row["population"]))} for row in found["checks"]["jump"]]

    def cell(row: Row, name: str) -> str:
        return wording.capital(row[name] or "") if name == "state" else wording.percent(row[name])

    return _by_arm("Randomization probabilities", ["before", "after", "state"], rows, cell)


def arms_in_force(standing: Row) -> dict[str, list[Row]]:
    """By population, each arm's state, probability and verdict."""
    shares = {(row["arm"], row["population"]): row["probability"] for row in standing["allocation"]}
    verdicts = {(row["arm"], row["population"]): row["verdict"] for row in standing["verdicts"]}
    found: dict[str, list[Row]] = {}
    for row in standing["arms"]:
        at = row["arm"], row["population"]
        found.setdefault(at[1], []).append(row | {"probability": shares.get(at), "verdict": verdicts.get(at)})
    return found


def _by_arm(heading: str, columns: Sequence[str], rows: Iterable[Row], cell: Callable[[Row, str], str]) -> Table:
    lines = ((_group(row["population"]), [row["arm"], *(cell(row, name) for name in columns)]) for row in rows)
    return Table(heading, ["Arm", *map(wording.capital, columns)], grouped(lines))


def _group(population: str) -> str:
    return "" if population == ALL else population


def _estimate(row: Row) -> str:
    value, error = row["value"], row["error"] or 0
    shown = wording.probability(value) if 0.001 <= value <= 1 else wording.number(value, 4)
    return f"{shown} ± {wording.number(error, 1)}" if error > 1e-9 else shown
