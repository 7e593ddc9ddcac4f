"""The tipping point for missing outcomes, in words and tables."""

from collections.abc import Iterator

from app.reports import wording
from app.reports.document import Block, Bullets, Heading, Table, Text, grouped
from app.reports.meeting import Meeting
from app.reports.sections.decisions import in_words, next_cohort
from app.reports.sections.results import value_of
from app.reports.tipping import Filled, Tipping
from app.stats.part import listed


def missing(meeting: Meeting) -> Iterator[Block]:
    design = meeting.design
    endpoint, count = meeting.names.say(design.primary_endpoint), int(meeting.missing(design.primary_endpoint).sum())
    observed = int(meeting.everybody.observed.sum())
    if not count:
        yield Text(f"No outcome of {endpoint} is missing, so there is no tipping point to find.")
        return
    due = count + observed
    yield Text(f"Of the {due:,} outcomes of {endpoint} that should be in, {wording.count_of(count, due)} are missing.")
    if not observed or meeting.results["failure"]:
        yield Text("There is no result to find a tipping point for.")
        return
    for index, domain in enumerate(design.domains):
        if len(design.domains) > 1:
            yield Heading(f"Domain {meeting.names.say(domain)}")
        yield from _study(meeting, Tipping(meeting, index))


def _study(meeting: Meeting, study: Tipping) -> Iterator[Block]:
    names, design = meeting.names, meeting.design
    own_arms = design.layout.domain_of == study.domain
    tested = [names[design.layout.arms[arm]] for arm in meeting.arms if study.tested[arm] and own_arms[arm]]
    who = "the arms" if study.tested.all() else listed(tested) if len(tested) < 4 else "the experimental arms"
    others = "" if study.tested.all() else ", and the best elsewhere"
    yield Text(
        f"They were filled in, and the design's own models and rules were run again. A share that is set against {who}"
        f" gets the worst outcome there{others}; in favour is the reverse. The rest are spread like the observed"
        " outcomes of their arm. For a measurement, a count or a time, worst and best are the extremes in the trial."
    )
    if (design.rules or design.cohorts) and meeting.state.running[0]:
        yield Bullets(list(dict.fromkeys(_point(meeting, study.point(side), side) for side in (1, -1))))
    values = [
        {(row["name"], row["arm"], row["population"]): row["value"] for row in each.quantities} for each in study.grid
    ]
    rows = []
    for row in meeting.ordered(study.grid[len(values) // 2].quantities):
        if not own_arms[design.layout.arms.index(row["arm"])]:
            continue
        key = row["name"], row["arm"], row["population"]
        cells = (
            value_of(meeting, row["name"], own[key]) if key in own and not each.failed else wording.NONE
            for own, each in zip(values, study.grid, strict=True)
        )
        rows.append((names.say(row["name"]), [names.place(row["arm"], row["population"]), *cells]))
    largest = max((row["error"] or 0 for each in study.grid for row in each.quantities), default=0)
    note = f"The largest numerical error is {largest:.1g}."
    title = "Quantities with the missing outcomes filled in"
    yield Table(title, ["Arm", *(_label(each.share) for each in study.grid)], grouped(rows), note)
    if any(map(study.differs, study.grid)):
        decided = [[_label(each.share), _decided(meeting, each)] for each in study.grid]
        yield Table("Decisions with the missing outcomes filled in", ["Missing outcomes", "Decisions"], decided)


def _label(share: float) -> str:
    return f"{abs(share):.0%} {'against' if share > 0 else 'in favour'}" if share else "Like those observed"


def _decided(meeting: Meeting, filled: Filled) -> str:
    if filled.failed:
        return "The numbers fail."
    following = [] if filled.following is None else [next_cohort(filled.following, meeting.names)]
    return " ".join([*in_words(filled.decisions, meeting.names), *following]) or "No rule acts."


def _point(meeting: Meeting, found: Filled | None, side: int) -> str:
    way = "against" if side > 0 else "in favour"
    if found is None:
        return (
            f"No tipping point {way}: with half or all of the missing outcomes set {way}, the decisions are the same."
        )
    if not found.share:
        return f"The decisions change even if the missing outcomes are like those observed. {_decided(meeting, found)}"
    return f"The decisions change once about {abs(found.share):.0%} of them are set {way}. {_decided(meeting, found)}"
