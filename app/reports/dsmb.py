"""The DSMB's open and closed reports."""

from collections.abc import Iterator

from app.reports import figures, wording
from app.reports.document import Block, Bullets, Facts, Report, Table, Text, Tiles, sections
from app.reports.meeting import Meeting
from app.reports.plots.svg import Figure
from app.reports.sections import decisions, design, participants, priors, results
from app.reports.sections.missing import missing


def open_report(meeting: Meeting) -> Report:
    """It names no arm, and holds no result of a model, no probability, no decision and nobody's free text."""
    changes = [[meeting.when(each.day), each.blinded] for each in meeting.changes if each.blinded]
    parts: dict[str, list[Block]] = {
        "Summary": [_tiles(meeting), Text("All arms are pooled. Results by arm are in the closed report only.")],
        "Accrual": [*participants.accrual(meeting)],
        "Participant flow": [*participants.flow(meeting, by_arm=False)],
        "Baseline": [*participants.baseline(meeting, by_arm=False)],
        "Pooled outcomes": [*participants.pooled_outcomes(meeting)],
        "Conduct": [Table("Amendments, and pauses of a site or the trial", ["Date", "Event"], changes)],
    }
    facts, stamp, test = meeting.origin
    audience = "Open session: pooled data, for the trial's team and its DSMB"
    return Report("DSMB open report", meeting.design.title, audience, False, stamp, facts, sections(**parts), test)


def closed_report(meeting: Meeting) -> Report:
    names, trusted = meeting.names, not meeting.results["failure"]
    drawn = [*figures.of_analysis(meeting.design, meeting.results, names), *figures.of_course(meeting.course, names)]

    def plots(*kinds: str) -> list[Figure]:
        return [figure for kind in kinds for figure in drawn if figure.kind == kind]

    headline = (plots("dose") or plots("forest"))[:1] if trusted else []
    modelled = [each for each in plots("forest", "dose", "densities") if each not in headline]
    parts: dict[str, list[Block]] = {
        "Summary": [*_summary(meeting), *headline],
        "Changes since the last meeting": [*decisions.since(meeting)],
        "Accrual and participant flow": [*participants.accrual(meeting), *participants.flow(meeting, by_arm=True)],
        "Baseline": [*participants.baseline(meeting, by_arm=True)],
        "Observed outcomes": [*results.observed(meeting), *plots("kaplan_meier", "levels")],
        "Results of the models": [*results.estimates(meeting), *results.quantities(meeting), *modelled],
        "Rules": [*decisions.rules(meeting), *plots("rule")],
        "Allocation": [*decisions.allocation(meeting), *plots("probabilities", "timeline")],
        "Missing outcomes": [*missing(meeting)],
        "Prior sensitivity": [*priors.priors(meeting)] if meeting.design.models else [],
        "The design": [] if names.coded else [*design.in_words(meeting.design)],
        "How this analysis was computed": [*_provenance(meeting)],
    }
    facts, stamp, test = meeting.origin
    facts = [*facts, *[("Arms", "Coded. The statistician holds the key.")] * names.coded]
    audience = "Confidential: unblinded results, for the DSMB's closed session only"
    title = names.say(meeting.design.title)
    return Report("DSMB closed report", title, audience, True, stamp, facts, sections(**parts), test)


def _tiles(meeting: Meeting) -> Tiles:
    endpoint = meeting.design.primary_endpoint
    seen, lost = int(meeting.everybody.observed.sum()), int(meeting.missing(endpoint).sum())
    observed, pending, absent = (f"{each:,}" for each in (seen, meeting.results["participants"] - seen - lost, lost))
    tiles = [
        (f"{meeting.results['participants']:,}", f"randomized (maximum {meeting.design.max_participants:,})"),
        (observed, f"analysed for {meeting.names.say(endpoint)}"),
    ]
    return Tiles(
        [*tiles, (pending, "pending"), (absent, "missing")] if meeting.dated else [*tiles, (absent, "with no value")]
    )


def _summary(meeting: Meeting) -> Iterator[Block]:
    found, analysis, names = meeting.results, meeting.analysis, meeting.names
    yield _tiles(meeting)
    if found["failure"]:
        yield Text(f"The models' numbers in this report cannot be trusted: {names.say(found['failure'])}.", "alert")
    yield from (Text(f"A check has a doubt. {names.say(hold)}", "alert") for hold in found["checks"]["holds"])
    yield from decisions.near_thresholds(meeting)
    yield from priors.conflicts(meeting)
    kind = decisions.KINDS["final" if found["final"] else analysis.kind]
    if analysis.stage:
        points = [
            f"{kind}: analysis {analysis.id}. Its proposal is {decisions.STAGES.get(analysis.stage, analysis.stage)}."
        ]
    else:
        points = [f"{kind}. It changes nothing in the trial."]
    if not meeting.state.running[0]:
        points.append("The trial had already ended, so no rule acts.")
    elif not found["failure"]:
        points += decisions.in_words(found["decisions"], names) or ["No rule acts."]
        points.append(decisions.ENDINGS.get(found["ending"]) or _next(meeting))
    acted = {(row["arm"], row["population"]) for row in found["decisions"] if row["verdict"]}
    earlier = [row for row in meeting.ordered(found["verdicts"]) if (row["arm"], row["population"]) not in acted]
    for verdict in dict.fromkeys(row["verdict"] for row in earlier):
        places = names.places([row for row in earlier if row["verdict"] == verdict])
        points.append(f"An earlier verdict of {wording.plain(verdict)} stands for {places}.")
    yield Bullets(points)


def _next(meeting: Meeting) -> str:
    if not meeting.design.cohorts:
        return meeting.names.say(meeting.results["checks"]["summary"])
    return decisions.next_cohort(meeting.results["allocation"], meeting.names)


def _provenance(meeting: Meeting) -> Iterator[Block]:
    aim = (
        f"{meeting.precision.exact:g} by quadrature, and a standard error of {meeting.precision.sampled:g} by sampling"
    )
    methods = [
        (f"Model {meeting.names.say(name)}", _flat(found)) for name, found in meeting.results["diagnostics"].items()
    ]
    yield Facts([*meeting.provenance, ("Seed", str(meeting.seed)), ("Precision sought", aim), *methods])


def _flat(diagnostics: dict[str, object]) -> str:
    """Its single values, and those of its main fit."""
    fits = diagnostics.get("fits")
    values = diagnostics | (fits[0] if isinstance(fits, list) and fits else {})
    return "; ".join(
        f"{wording.plain(name)} {format(value, '.4g' if isinstance(value, float) else '')}"
        for name, value in values.items()
        if isinstance(value, str | int | float)
    )
