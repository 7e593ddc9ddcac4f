"""Accrual, flow, baseline and completeness. With `by_arm` false, nothing here tells one arm from another."""

from collections.abc import Iterator

import numpy as np

from app.engine.charts import summary
from app.reports import wording
from app.reports.document import Block, Table, Text, grouped, narrowed
from app.reports.meeting import Meeting
from app.reports.plots.accrual import accrual as accrual_plot
from app.reports.sections.results import seen_in_words
from app.reports.stored import ACCRUAL_POINTS
from app.stats.arrays import Bools, Floats
from app.stats.factors import SITE

RECENT_DAYS = 90
EVENTS = {
    "in_error": "Randomized in error",
    "duplicate": "Randomized twice",
    "envelope_opened": "Randomized by an envelope too",
    "factors_corrected": "Had a factor corrected",
    "withdrew_treatment": "Stopped treatment",
    "withdrew_follow_up": "Stopped follow-up",
    "withdrew_data": "Withdrew the use of their data",
    "unblinded": "Unblinded in an emergency",
    "excluded": "Excluded from the analysis",
}


def accrual(meeting: Meeting) -> Iterator[Block]:
    days, now = meeting.everybody.day, meeting.analysis.day
    if not meeting.dated or not len(days):
        return
    counts = np.unique(np.linspace(1, len(days), ACCRUAL_POINTS).astype(int))
    yield accrual_plot(meeting.course, list(zip(days[counts - 1].tolist(), counts.tolist(), strict=True)))
    span, recent = min(now, RECENT_DAYS), days > now - RECENT_DAYS
    if span >= 1:
        rate = f"{recent.sum() / span * 30:,.1f}"
        yield Text(f"In the {span:.0f} days before the cut, {recent.sum():,} were randomized: {rate} a month.")
    site, observed = meeting.everybody.factors[SITE], meeting.everybody.observed
    rows = [
        [name, wording.count_of(own.sum(), len(days)), f"{(own & recent).sum():,}", f"{(own & observed).sum():,}", last]
        for number, name in enumerate(meeting.sites)
        for own in [site == number]
        for last in [meeting.when(days[own][-1]) if own.any() else wording.NONE]
    ]
    yield Table(
        "Accrual by site", ["Site", "Randomized", f"Last {RECENT_DAYS} days", "With an outcome", "Latest"], rows
    )


def flow(meeting: Meeting, by_arm: bool) -> Iterator[Block]:
    columns = _columns(meeting, by_arm)
    events, rows = meeting.events, []
    sizes = [int(own.sum()) for _, own in columns.values()]
    rows.append(("", ["Randomized", *(f"{size:,}" for size in sizes)]))
    happened = {
        kind: words for kind, words in EVENTS.items() if kind in events and (events[kind].any() or "drew" in kind)
    }
    for kind, words in happened.items():
        counts = (int((events[kind] & own).sum()) for _, own in columns.values())
        rows.append(("", [words, *map(wording.count_of, counts, sizes)]))
    for name, people in meeting.people.items():
        absent = meeting.missing(name)
        states = {"Analysed": people.observed, "Pending": ~people.observed & ~absent, "Missing": absent}
        for words, chosen in (states if meeting.dated else {"Analysed": people.observed, "No value": absent}).items():
            counts = (int((chosen & own).sum()) for _, own in columns.values())
            rows.append((f"Outcome: {meeting.names.say(name)}", [words, *map(wording.count_of, counts, sizes)]))
    note = (
        f"An outcome is pending until its window has closed and it is in, and missing if it was reported so, was"
        f" excluded, or is more than {meeting.design.grace_days:g} days overdue. Each outcome's rows add up to those"
        f" randomized."
    )
    if by_arm and len(meeting.design.domains) > 1:
        note += " A participant has an arm in each domain that they entered."
    note += " Somebody who is randomized again at a later line counts again." * bool(meeting.design.lines)
    header = ["Participants", *(label for label, _ in columns.values())]
    yield from narrowed(Table("Participant flow", header, grouped(rows), note * meeting.dated))


def baseline(meeting: Meeting, by_arm: bool) -> Iterator[Block]:
    columns, rows = _columns(meeting, by_arm), []
    for name in meeting.design.factors:
        if not by_arm and meeting.design.lines and name == meeting.design.lines.previous:
            continue  # At a later line it is the backbone that the participant was randomized to.
        values = [meeting.everybody.factors[name][own] for _, own in columns.values()]
        heading = meeting.names.say(name)
        if levels := meeting.design.layout.levels(name):
            for code, level in enumerate(levels):
                cells = (wording.count_of(int((own == code).sum()), len(own)) for own in values)
                rows.append((heading, [meeting.names.say(level), *cells]))
        else:
            for index, label in enumerate(("Mean (SD)", "Median (quartiles)", "Range")):
                rows.append((heading, [label, *(_spread(own)[index] if len(own) else wording.NONE for own in values)]))
    header, sizes = (
        ["Factor", *(label for label, _ in columns.values())],
        (f"{own.sum():,}" for _, own in columns.values()),
    )
    yield from narrowed(
        Table("Baseline characteristics", header, [["Randomized", *sizes], *grouped(rows)] if rows else [])
    )


def pooled_outcomes(meeting: Meeting) -> Iterator[Block]:
    """Pooling hides nothing where few arms are in use at a time."""
    if meeting.design.cohorts or len(meeting.design.arms) < 2:
        yield Text("In this design, pooled outcomes would show how an arm is doing. They are in the closed report.")
        return
    rows = []
    for name, people in meeting.people.items():
        seen = summary(meeting.design.endpoints[name], people.value[people.observed], people.exposure[people.observed])
        rows.append([name, f"{seen['n']:,}", *seen_in_words(meeting.design.endpoints[name], seen)])
    yield Table("Outcomes of all arms together", ["Endpoint", "Analysed", "Observed", "Estimate (95% CI)"], rows)


def _columns(meeting: Meeting, by_arm: bool) -> dict[str | None, tuple[str, Bools]]:
    """By arm, and None for all: the column's label, and who is in it."""
    people, arms = meeting.everybody, meeting.design.layout.arms
    own: dict[str | None, tuple[str, Bools]] = {
        arms[arm]: (meeting.names[arms[arm]], people.on(arm)) for arm in meeting.arms if by_arm and len(arms) > 1
    }
    return own | {None: ("All", np.ones(len(people.day), bool))}


def _spread(values: Floats) -> tuple[str, str, str]:
    low, first, median, third, high = map(wording.number, np.quantile(values, [0, 0.25, 0.5, 0.75, 1]).tolist())
    sd = wording.number(float(values.std(ddof=1)) if len(values) > 1 else None)
    return f"{wording.number(float(values.mean()))} ({sd})", f"{median} ({first} to {third})", f"{low} to {high}"
