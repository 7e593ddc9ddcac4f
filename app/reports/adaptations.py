"""The dated history of a trial's adaptations, under the items of CONSORT-ACE."""

from collections.abc import Iterator, Sequence
from typing import Any

from app.engine.results import Row
from app.reports import figures, wording
from app.reports.course import Analysed, Course
from app.reports.document import Block, Report, Table, Text, Tiles, grouped, sections
from app.reports.meeting import Change, Origin
from app.reports.plots.forest import form_of, limits, measure_of
from app.reports.sections import design
from app.reports.sections.decisions import ENDINGS, KINDS, STAGES, in_words
from app.reports.wording import Names

CAUSES = {"activation": "Activation", "amendment": "Amendment", "resumption": "An arm is resumed"}
ACCESS = {
    "role": "Held an unblinded role",
    "view": "Viewed results",
    "emergency": "Emergency unblinding",
    "accident": "Accidental unblinding",
    "final": "Unblinded the trial",
}


def history_report(course: Course, changes: Sequence[Change], knew: Sequence[Row], origin: Origin) -> Report:
    """`knew` is what `knowledge.who_knew` gives."""
    names = Names(course.design)
    drawn = figures.of_course(course, names)
    planned = [look for look in course.looks if look.kind in ("planned", "final")]
    unplanned = [
        *((each.day, each.words(names), each.reason) for each in changes),
        *(
            (look.day, f"{KINDS[look.kind]}: analysis {look.id}. {_outcome(look, names)}", look.reason or "")
            for look in course.looks
            if look.kind not in ("planned", "final")
        ),
    ]
    acted = sum(bool(look.results["decisions"]) and look.stage == "released" for look in planned)
    counts = [
        (len(planned), "planned looks"),
        (acted, "released with a decision"),
        (len(unplanned), "unplanned changes"),
    ]
    rows = [[_date(course, day), what, reason] for day, what, reason in sorted(unplanned)]
    parts: dict[str, list[Block]] = {
        "Summary": [
            Tiles([(f"{count:,}", label) for count, label in counts]),
            *(e for e in drawn if e.kind == "timeline"),
        ],
        "Planned adaptations and their decisions (item 14c)": [*_looks(course, planned, names)],
        "Unplanned changes (item 3c)": [
            Table("Changes outside the design's rules", ["Date", "Change", "Reason"], rows)
            if rows
            else Text("There were none.")
        ],
        "Changes to the allocation (item 8b)": [
            *_ratios(course, names),
            *(e for e in drawn if e.kind == "probabilities"),
        ],
        "Interim results (item 17c)": [*_results(course, names), *(e for e in drawn if e.kind == "rule")],
        "Who could see results (item 11c)": [*_access(knew)],
        "The design as it now stands (item 3b)": [*design.in_words(course.design)],
    }
    audience = "Confidential until the trial is unblinded: interim results by arm"
    facts, stamp, test = origin
    return Report("History of adaptations", course.design.title, audience, True, stamp, facts, sections(**parts), test)


def _date(course: Course, day: float) -> str:
    return wording.date(course.moment(day))


def _outcome(look: Analysed, names: Names) -> str:
    decided = in_words(look.results["decisions"], names) or ["No rule acts."]
    return " ".join([*decided, ENDINGS.get(look.results["ending"], "")]).strip()


def _looks(course: Course, looks: Sequence[Analysed], names: Names) -> Iterator[Block]:
    settled = {period.analysis: period.day for period in course.periods if period.cause in ("release", "rejection")}
    rows = []
    for look in looks:
        stage = wording.capital(STAGES.get(look.stage or "", look.stage or ""))
        stage += f" {_date(course, settled[look.id])}" if look.id in settled else ""
        name = f"{look.id}{' (final)' * look.results['final']}"
        rows.append([name, _date(course, look.day), f"{look.results['participants']:,}", _outcome(look, names), stage])
    header = ["Analysis", "Data cut", "Participants", "Proposal", "Outcome"]
    yield Table("Planned looks", header, rows) if rows else Text("There has been no planned look.")


def _ratios(course: Course, names: Names) -> Iterator[Block]:
    rows, last = [], None
    for period in course.periods:
        shares = "Randomization has ended." if period.ending else wording.shares(period.allocation, names)
        if shares != last:
            cause = f"Analysis {period.analysis}" if period.analysis else CAUSES.get(period.cause, period.cause)
            rows.append(
                [_date(course, period.day), cause + ", safety pause" * (period.cause == "safety"), last := shares]
            )
    yield Table("Allocation probabilities as released", ["From", "Cause", "Probabilities"], rows)


def _results(course: Course, names: Names) -> Iterator[Block]:
    rows, header = [], ["Arm", "Randomized", "Analysed", "Events", "Estimate (95% CrI)", "Effect (95% CrI)"]
    notes = {}
    for look in course.looks:
        endpoint, found = look.design.primary_endpoint, look.results
        shown: dict[tuple[str, str], str] = {}
        for name, model in [each for each in look.design.models.items() if each[1].endpoint == endpoint][:1]:
            estimand = model.estimand(look.design.endpoints[endpoint])
            for key in ("estimates", "effects") if not found["failure"] else ():
                for row in (row for row in found[key] if (row["model"], row["population"]) == (name, "all")):
                    shown[key, row["arm"]] = wording.interval(limits(row), form_of(row, estimand))
                    notes[key] = f"{key.title().removesuffix('s')}: {measure_of(row, estimand).lower()}."
        for row in (row for row in found["counts"] if (row["endpoint"], row["population"]) == (endpoint, "all")):
            if not row["randomized"]:
                continue
            counts = (f"{row[key]:,}" if key in row else wording.NONE for key in ("randomized", "observed", "events"))
            modelled = (shown.get((key, row["arm"]), wording.NONE) for key in ("estimates", "effects"))
            rows.append((f"Analysis {look.id}, cut on {_date(course, look.day)}", [row["arm"], *counts, *modelled]))
    yield Table(
        f"Results at each look: {course.design.primary_endpoint}", header, grouped(rows), " ".join(notes.values())
    )


def _access(knew: Sequence[Row]) -> Iterator[Block]:
    spans: dict[tuple[str, str], list[Any]] = {}
    for row in (row for row in knew if row["how"] in ACCESS):
        last = row.get("last") or row.get("until") or (None if row["how"] == "role" else row["at"])
        span = spans.setdefault((ACCESS[row["how"]], row["who"]), [row["at"], last])
        span[1] = last and span[1] and max(last, span[1])
    rows = (
        (how, [who, wording.date(first), wording.date(last) if last else "still"])
        for (how, who), (first, last) in spans.items()
    )
    yield Table("Access to arms and results", ["Who", "First", "Last"], grouped(rows))
