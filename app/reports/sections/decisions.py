"""The rules at this analysis, and the allocation that follows."""

from collections.abc import Iterator, Sequence

from app.design.rules import Rule
from app.engine.results import Row
from app.reports import wording
from app.reports.document import Block, Table, Text, grouped, narrowed
from app.reports.meeting import Meeting
from app.reports.readings import NEAR, Comparison, Reading, comparisons, readings
from app.reports.sections.results import by_quantity, value_of, with_error
from app.reports.wording import Names
from app.stats.part import listed

ACTIONS = {
    "drop_arm": "drops",
    "pause_arm": "pauses",
    "resume_arm": "resumes",
    "make_control": "makes a control of",
    "end_accrual": "ends accrual for",
    "resize": "resizes the trial for",
    "enter_arm": "admits",
    "conclude_arm": "concludes",
    "graduate": "graduates",
    "stop_trial": "stops the trial for",
    "declare": "judges",
}
ENDINGS = {
    "stopped_by_rule": "The trial stops by a rule.",
    "no_arm_left": "The trial ends, because no experimental arm is left.",
    "completed": "The trial is complete.",
}
KINDS = {
    "planned": "Planned look",
    "final": "Final analysis",
    "unplanned": "Unplanned look",
    "deviation": "Unplanned look, as a deviation",
    "file": "Analysis of a data file",
    "preview": "Preview",
    "follow_up": "Follow-up analysis",
}
STAGES = {
    "pending": "waiting for approval",
    "held": "held, because its numbers failed",
    "queried": "held by a plausibility check",
    "running": "being run again",
}


def in_words(decisions: Sequence[Row], names: Names) -> list[str]:
    """A sentence for each rule that acted."""
    places: dict[tuple[str, str, str | None], list[Row]] = {}
    for row in decisions:
        places.setdefault((row["rule"], row["action"], row["verdict"]), []).append(row)
    return [
        ("The design's schedule" if action in ("enter_arm", "conclude_arm") else f"The rule “{names.say(rule)}”")
        + f" {ACTIONS.get(action, wording.plain(action))} {names.places(own)}"
        + (f", with the verdict {wording.plain(verdict)}." if verdict else ".")
        for (rule, action, verdict), own in places.items()
    ]


def next_cohort(allocation: Sequence[Row], names: Names) -> str:
    given = [row for row in allocation if row["probability"]]
    if len(given) == 1:
        return f"The next cohort gets {names.places(given)}."
    return f"The next cohort is allocated: {wording.shares(given, names)}." if given else "No cohort follows for now."


def all_readings(meeting: Meeting) -> Iterator[tuple[Rule, Comparison, Reading]]:
    populations, arms = meeting.design.layout.populations, meeting.names.arms
    states = {(row["arm"], row["population"]): row["status"] for row in meeting.before["arms"]}
    for rule in meeting.design.rules:
        judged = ("suspended",) if rule.then == "resume_arm" else ("open", "following")
        found = [
            (rule, comparison, reading)
            for comparison in comparisons(meeting.design, rule)
            for reading in readings(meeting.analysis, rule, comparison)
            if states[reading.arm, reading.population] in judged
        ]
        yield from sorted(found, key=lambda each: (populations.index(each[2].population), arms.index(each[2].arm)))


def applies(meeting: Meeting, rule: Rule) -> bool:
    concludes = rule.at == "final" and any(row["action"] == "conclude_arm" for row in meeting.results["decisions"])
    timely = rule.at == "every" or concludes or meeting.results["final"] == (rule.at == "final")
    return bool(timely and meeting.state.running[0] and (rule.safety or meeting.look.efficacy[0]))


def near_thresholds(meeting: Meeting) -> Iterator[Block]:
    places = [
        f"{meeting.names.say(comparison.measure)} of {meeting.names.place(reading.arm, reading.population)}"
        for rule, comparison, reading in all_readings(meeting)
        if reading.near and applies(meeting, rule)
    ]
    if places:
        words = f"Within {NEAR} numerical errors of a threshold: {listed(dict.fromkeys(places))}."
        yield Text(f"{words} Another seed could decide otherwise.", "alert")


def rules(meeting: Meeting) -> Iterator[Block]:
    say, decisions = meeting.names.say, meeting.results["decisions"]
    rows = []
    for rule in meeting.design.rules:
        acted = any(row["rule"] == rule.name for row in decisions)
        outcome = "Acts" if acted else "Does not act" if applies(meeting, rule) else "Not run at this analysis"
        then = [wording.plain(rule.then), rule.verdict, "safety rule" * rule.safety, "not binding" * (not rule.binds)]
        looks = {"every": "All", "interim": "Interim", "final": "Final"}[rule.at]
        rows.append([say(rule.name), say(rule.when), "; ".join(filter(None, then)), looks, outcome])
    yield Table("The design's rules, in order", ["Rule", "If", "Then", "Looks", "Now"], rows)
    acts, lines = {(row["rule"], row["arm"], row["population"]) for row in decisions}, []
    for rule, comparison, reading in all_readings(meeting):
        if applies(meeting, rule):
            value = with_error(meeting, {"name": comparison.measure, "value": reading.value, "error": reading.error})
            met = ("Yes" if reading.holds else "No") + ", narrowly" * reading.near
            met += ", and the rule acts" * ((rule.name, reading.arm, reading.population) in acts)
            heading = f"{say(rule.name)}: {say(comparison.measure)} {comparison.sign} {reading.threshold:g}"
            lines.append((heading, [meeting.names.place(reading.arm, reading.population), value, met]))
    note = "Values before any rule acted. A rule acts only if its whole condition is met."
    yield Table("Each threshold at this analysis", ["Arm", "Value", "Met"], grouped(lines), note)
    first = {(row["name"], row["arm"], row["population"]): row["value"] for row in meeting.results["quantities"]}
    again = [
        [
            say(row["name"]),
            meeting.names.place(row["arm"], row["population"]),
            str(row["round"]),
            with_error(meeting, row),
        ]
        for row in sorted(meeting.ordered(meeting.results["recomputed"]), key=lambda row: row["round"])
        if row["value"] != first.get((row["name"], row["arm"], row["population"]))
    ]
    yield Table("Quantities that changed after a rule acted", ["Quantity", "Arm", "Round", "Value"], again)


def allocation(meeting: Meeting) -> Iterator[Block]:
    results, names = meeting.results, meeting.names
    before = meeting.before
    shares, states = ({(row["arm"], row["population"]): row for row in before[key]} for key in ("allocation", "arms"))
    after = {(row["arm"], row["population"]): row["probability"] for row in results["allocation"]}
    rows = []
    for row in meeting.ordered(results["arms"], planned=True) if not results["ending"] else ():
        place = row["arm"], row["population"]
        if place in after:
            old = states[place]["status"]
            state = row["status"] if old == row["status"] else f"{old}, then {row['status']}"
            cells = [
                names[row["arm"]],
                state,
                wording.percent(shares[place]["probability"]),
                wording.percent(after[place]),
            ]
            rows.append((meeting.names.group(row["population"]), cells))
    note = "For a participant who is eligible for every open arm."
    yield Table("Allocation probabilities", ["Arm", "State", "At the cut", "From this analysis"], grouped(rows), note)
    drawn = [
        [
            names[row["arm"]],
            f"{row['observed']:,}",
            f"{row['expected']:,.1f}",
            "Fails" if row["hold"] else "Passes",
        ]
        for row in meeting.ordered(results["checks"]["allocations"])
    ]
    note = "Expected is the sum of the probabilities that each participant was drawn by."
    if not meeting.design.cohorts:
        yield Table("Allocations against their probabilities", ["Arm", "Drawn", "Expected", "Check"], drawn, note)


def since(meeting: Meeting) -> Iterator[Block]:
    """Changes since the analysis of the last meeting."""
    if (previous := meeting.previous) is None:
        return
    names, then, now = meeting.names, previous.results, meeting.results
    seen = f"The last meeting saw analysis {previous.id}, cut on {meeting.when(previous.day)}."
    grown = f"The number randomized has gone from {then['participants']:,} to {now['participants']:,}."
    yield Text(
        f"{seen} {'Nobody has been randomized since.' if then['participants'] == now['participants'] else grown}"
    )
    endpoint = meeting.design.primary_endpoint
    old, new = (
        {row["arm"]: row for row in each["counts"] if (row["endpoint"], row["population"]) == (endpoint, "all")}
        for each in (then, now)
    )
    columns = {"randomized": "Randomized", "observed": "Analysed", "events": "Events", "missing": "Missing"}
    columns = {key: words for key, words in columns.items() if key in new[names.arms[0]]}
    rows = [
        [names[arm], *(f"{old.get(arm, {}).get(key, 0):,} → {new[arm][key]:,}" for key in columns)]
        for arm in names.arms
    ]
    yield Table(f"Participants then and now: {names.say(endpoint)}", ["Arm", *columns.values()], rows)
    values = {(row["name"], row["arm"], row["population"]): row["value"] for row in then["quantities"]}

    def change(row: Row) -> str:
        both = values.get((row["name"], row["arm"], row["population"])), row["value"]
        return " → ".join(wording.NONE if each is None else value_of(meeting, row["name"], each) for each in both)

    yield from narrowed(by_quantity(meeting, "Quantities then and now", now["quantities"], change), most=4)
    events = [
        (look.day, f"Analysis {look.id} ({STAGES.get(look.stage or '', look.stage)}): {sentence}")
        for look in meeting.course.looks
        if previous.id <= look.id < meeting.analysis.id
        for sentence in in_words(look.results["decisions"], names)
    ] + [(each.day, each.words(names)) for each in meeting.changes if each.day > previous.day]
    yield Table(
        "What happened in between", ["Date", "Event"], [[meeting.when(day), what] for day, what in sorted(events)]
    )
