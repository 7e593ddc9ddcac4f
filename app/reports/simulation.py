"""A design's simulation report."""

from collections.abc import Iterator, Mapping, Sequence

from app.design import Design
from app.engine.results import Row
from app.reports import figures, wording
from app.reports.document import Block, Facts, Report, Table, Text, Tiles, grouped, narrowed, sections
from app.reports.meeting import Origin
from app.reports.plots.characteristics import estimate
from app.reports.sections import design as design_section
from app.reports.sections.decisions import in_words
from app.reports.wording import Names

HEADLINE = {
    "success": "Success",
    "type_i_error": "Type I error",
    "power": "Power",
    "futility": "Futility",
    "participants": "Participants",
    "duration_days": "Days",
}
BY_ARM = {
    "success": "Success",
    "type_i_error": "Type I error",
    "selected": "Selected",
    "dropped": "Dropped",
    "participants": "Participants",
    "allocation": "Share",
}
BY_POPULATION = {f"{name}_by_population": name.title() for name in ("success", "selected", "futility", "participants")}
ESTIMATION = {"bias": "Bias", "rmse": "Root mean squared error", "coverage": "Coverage of 95%"}
_ERROR = "Each value is given ± its Monte Carlo standard error."


def simulation_report(design: Design, result: Row, origin: Origin, observed: bool = False) -> Report:
    """`observed` says that the scenarios were moved to the trial's own data."""
    drawn, rows = figures.of_simulation(result), result["characteristics"]
    whole, arms = [row for row in rows if row["arm"] is None], [row for row in rows if row["arm"] is not None]
    effects = {f"effect_{name}": words for name, words in ESTIMATION.items()}
    estimated = "Of the first model, at each trial's last look. "
    parts: dict[str, list[Block]] = {
        "Summary": [*_summary(design, result), *_table("The whole trial", whole, HEADLINE)],
        "The whole trial": [
            *(each for each in drawn if each.kind == "characteristics"),
            *_quantiles(whole),
            *(each for each in drawn if each.kind == "endings"),
        ],
        "By arm": [
            *_table("Each arm", arms, BY_ARM),
            *_table("Each arm in each population", arms, BY_POPULATION),
            *(each for each in drawn if each.kind == "by_arm"),
        ],
        "Rules": [*_rules(whole)],
        "Estimation": [
            *_table("Each arm's effect against the control", arms, effects, estimated),
            *_table("Each arm's own parameter", arms, ESTIMATION, estimated),
        ],
        "Example trials": [*_examples(design, result)],
        "Scenarios": [*_scenarios(result["scenarios"])],
        "The design": [*design_section.in_words(design)],
    }
    facts = [
        *origin.facts,
        ("Trials", f"{result['trials']:,} for each scenario, from seed {result['seed']}"),
        ("Design's hash", result["design_hash"]),
        ("Software", wording.versions(result["versions"])),
    ]
    stamp = f"{result['trials']:,} trials a scenario, seed {result['seed']}, design {result['design_hash'][:12]}."
    audience = "Confidential: it rests on the trial's unblinded data" if observed else "Simulated data only"
    return Report("Simulation report", design.title, audience, observed, stamp, facts, sections(**parts), origin.test)


def _summary(design: Design, result: Row) -> Iterator[Block]:
    whole = [row for row in result["characteristics"] if row["arm"] is None]
    sizes = [row["value"] for row in whole if row["measure"] == "participants"]
    means = " to ".join(dict.fromkeys(f"{each:,.0f}" for each in (min(sizes), max(sizes))))
    tiles = [
        (str(len(sizes)), "scenarios"),
        (means, f"participants on average, of at most {design.max_participants:,}"),
    ]
    worst = [row for row in result["worst_type_i_error"] if row["arm"] is None]
    yield Tiles(tiles + [(estimate(row), f"type I error at its worst, in {row['scenario']}") for row in worst])
    yield Text(
        "The engine that was simulated is the one that runs the live trial. Success is any verdict of success; type I"
        " error is a false one, counted without the rules that do not bind; power is a true one."
    )
    for row in whole:
        if row["value"] and (row["measure"] == "held_looks" or row.get("ending") == "stalled"):
            what = "looks a trial failed numerically" if row["measure"] == "held_looks" else "of the trials stalled"
            yield Text(f"In {row['scenario']}, {wording.number(row['value'], 2)} {what}.", "alert")


def _table(title: str, rows: Sequence[Row], measures: Mapping[str, str], note: str = "") -> Iterator[Table]:
    cells: dict[tuple[str, str], dict[str, str]] = {}
    used = set()
    for row in rows:
        if row["measure"] in measures:
            place = row["arm"] if row["population"] == "all" else f"{row['arm']} in {row['population']}"
            key = (row["scenario"], place) if row["arm"] else ("", row["scenario"])
            cells.setdefault(key, {})[row["measure"]] = estimate(row)
            used |= {row["measure"]} if row["value"] or row["measure"] in ("type_i_error", "power") else set()
    columns = [name for name in measures if name in used]
    lines = (
        (heading, [label, *(own.get(name, wording.NONE) for name in columns)])
        for (heading, label), own in cells.items()
    )
    header = ["Arm" if any(heading for heading, _ in cells) else "Scenario", *(measures[name] for name in columns)]
    yield from narrowed(Table(title, header, grouped(lines), note + _ERROR))


def _quantiles(rows: Sequence[Row]) -> Iterator[Table]:
    cells: dict[tuple[str, str], dict[float, str]] = {}
    for row in rows:
        if row["measure"].endswith("_quantile") and (heading := HEADLINE.get(row["measure"].removesuffix("_quantile"))):
            cells.setdefault((heading, row["scenario"]), {})[row["probability"]] = f"{row['value']:,}"
    header = ["Scenario", *(f"{each:.0%}" for each in next(iter(cells.values())))]
    lines = ((heading, [scenario, *own.values()]) for (heading, scenario), own in cells.items())
    yield Table("Percentiles of size and duration", header, grouped(lines))


def _rules(rows: Sequence[Row]) -> Iterator[Table]:
    own = [row for row in rows if row["measure"] == "rule"]
    lines = ((row["scenario"], [row["rule"], estimate(row)]) for row in own)
    yield Table("How often each rule acts", ["Rule", "Share of trials"], grouped(lines), _ERROR)


def _examples(design: Design, result: Row) -> Iterator[Table]:
    names = Names(design)
    for example in result["example_trials"]:
        rows = [
            [str(look["look"]), f"{look['day']:,.0f}", f"{look['participants']:,}", shares, decided]
            for look in example["looks"]
            for shares in ["" if look["ending"] else wording.shares(look["allocation"], names)]
            for decided in [" ".join(in_words(look["decisions"], names))]
        ]
        title = f"Trial {example['trial']} of {example['scenario']}"
        yield Table(title, ["Look", "Day", "Participants", "Allocation from then on", "Decisions"], rows)


def _scenarios(document: Row) -> Iterator[Block]:
    shared = {name: value for name, value in document.items() if name != "scenarios"}
    yield Facts([(wording.capital(wording.plain(name)), _setting(value)) for name, value in shared.items() if value])
    rows = (
        (name, [wording.plain(key), _setting(value)])
        for name, own in document["scenarios"].items()
        for key, value in own.items()
        if value
    )
    yield Table("What each scenario takes to be true", ["Setting", "Value"], grouped(rows))


def _setting(value: object, inner: bool = False) -> str:
    if isinstance(value, dict | list):
        pairs = (f"{key}: {_setting(each, True)}" for key, each in value.items()) if isinstance(value, dict) else None
        words = ", ".join(pairs or (_setting(each, True) for each in value))
        return f"({words})" if inner else words
    return f"{value:g}" if isinstance(value, float) else str(value)
