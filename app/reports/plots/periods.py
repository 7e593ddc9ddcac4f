"""What was in force over time: the probabilities, and each arm's state in each population."""

from collections.abc import Iterator
from itertools import pairwise

from app.reports import wording
from app.reports.course import Course
from app.reports.plots import axes, svg
from app.reports.plots.sheets import MOST_PANELS, Line, Panel, Sheet, pages, under_headings
from app.reports.plots.svg import Figure, Pen
from app.reports.wording import Names
from app.stats.layout import ALL

MOST_PERIODS = 150
MOST_LETTERS = 70
Table = tuple[float, dict[str, float]]
# Each state has its own thickness as well as its own colour.
STATES = {
    "control": (svg.MUTED, 14),
    "open": (svg.pen(0).colour, 14),
    "following": (svg.pen(5).colour, 10),
    "suspended": (svg.pen(4).colour, 7),
    "paused": (svg.ALERT, 4),
}


def probabilities(course: Course, names: Names) -> Iterator[Figure]:
    domains = {arm.id: arm.domain or "" for arm in course.design.arms}
    tables: dict[tuple[str, str], list[Table]] = {}
    running = [period for period in course.periods if not period.ending]
    for period in running[:1] + running[: 0 : -(len(running) // MOST_PERIODS + 1)][::-1]:
        now: dict[tuple[str, str], dict[str, float]] = {}
        for row in period.allocation:
            share = row["probability"] * period.accruing
            now.setdefault((row["population"], domains[row["arm"]]), {})[row["arm"]] = share
        for name, shares in now.items():
            if course.design.platform and {arm for arm, share in shares.items() if share} == {names.control}:
                shares[names.control or ""] = 0  # Sites wait for the next arm.
            if not tables.setdefault(name, []) or shares != tables[name][-1][1]:
                tables[name].append((period.day, shares))
    tables = {name: table for name, table in tables.items() if name[0] == ALL or table != tables.get((ALL, name[1]))}
    titled = any(population != ALL for population, _ in tables)
    x, y = axes.calendar(course.began, _end(course)), axes.between(0, 1, percent=True)
    for populations, part in pages(list(tables), MOST_PANELS):
        used = {arm for name in populations for _, shares in tables[name] for arm, share in shares.items() if share}
        pens = {arm: Pen(names.pen(arm).colour, width=0, fill=0.9) for arm in names.arms if arm in used}
        sheet, facts = Sheet({names[arm]: pen for arm, pen in pens.items()}), []
        titles = ((names.say(domain), names.population(name) * titled) for name, domain in populations)
        frames = [(", ".join(filter(None, title)), x, y) for title in titles]
        for panel, name in zip(sheet.panels(frames), populations, strict=True):
            _stack(panel, tables[name], pens)
            last = tables[name][-1][1]
            facts += [f"{names.place(arm, name[0])} was last at {last[arm]:.0%}" for arm in pens if arm in last]
        caption = (
            "Stacked from the top in the legend's order. As released, for a participant who is eligible for every open"
            " arm, and before any pause by a person, shortage of stock or full arm."
        )
        yield sheet.figure("probabilities", f"Allocation probabilities over time{part}", caption, facts)


def _stack(panel: Panel, tables: list[Table], pens: dict[str, Pen]) -> None:
    spans = list(pairwise([*(day for day, _ in tables), panel.x.high]))
    tops = [1.0] * len(tables)
    for arm, pen in pens.items():
        floors = [top - shares.get(arm, 0) for top, (_, shares) in zip(tops, tables, strict=True)]
        upper, lower = (
            [(day, at) for span, at in zip(spans, each, strict=True) for day in span] for each in (tops, floors)
        )
        if upper != lower:
            panel.line(upper + lower[::-1], pen)
        panel.line(upper, Pen("#fff", width=1))
        for (start, end), top, floor in zip(spans, tops, floors, strict=True):
            if (end - start) / panel.x.high * panel.width > 32 and (top - floor) * panel.height > 14:
                panel.write((start + end) / 2, (top + floor) / 2, f"{top - floor:.0%}", "#fff")
        tops = floors


def timeline(course: Course, names: Names) -> Iterator[Figure]:
    changes: dict[tuple[str, str], list[tuple[float, str]]] = {}
    for period in course.periods:
        for row in period.arms:
            state = "control" if row["control"] and row["status"] == "open" else row["status"]
            state = "following" if row["status"] == "open" and not (period.accruing or period.ending) else state
            own = changes.setdefault((row["population"], row["arm"]), [])
            if not own or own[-1][1] != state:
                own.append((period.day, state))
    populations = course.design.layout.populations
    places = [(name, arm) for name in populations[1:] or populations for arm in names.arms if (name, arm) in changes]
    # An arm that is given only outside the named populations shows under the whole trial.
    places[:0] = [(ALL, arm) for arm in names.arms if (ALL, arm) in changes and all(arm != each for _, each in places)]
    verdicts = course.periods[-1].verdicts if course.periods else ()
    said = {(row["population"], row["arm"]): wording.plain(row["verdict"]) for row in verdicts}
    end = _end(course)
    ended = "ended" if course.periods and course.periods[-1].ending else "open"
    notes = {place: [changes[place][-1][1].replace("open", ended), said.get(place)] for place in places}
    headings = _shared_headings({place: (changes[place], notes[place]) for place in places}, names)
    entries = [
        (headings[place[0]], Line(names[place[1]], ", ".join(filter(None, notes[place]))), place)
        for place in places
        if place[0] in headings
    ]
    for lines, placed, part in under_headings(entries):
        rows = {place: at for at, place in placed}
        shown = {state for place in rows for _, state in changes[place]} | {"paused" for _ in course.pauses}
        sheet = Sheet({name.title(): Pen(each[0], width=each[1]) for name, each in STATES.items() if name in shown})
        panel = sheet.rows(lines, axes.calendar(course.began, end))
        for place, at in rows.items():
            ends = [*(day for day, _ in changes[place][1:]), end]
            for (start, state), until in zip(changes[place], ends, strict=True):
                if state in STATES:
                    panel.bar(at, start, until, *STATES[state])
                    for pause in course.pauses:
                        if pause.arm in (None, place[1]) and pause.start < until and pause.end > start:
                            span = max(pause.start, start), min(pause.end, until)
                            panel.bar(at, *span, "#fff", 15)
                            panel.bar(at, *span, *STATES["paused"])
        facts = (
            " in ".join(filter(None, (names[arm], headings[name] * (name != ALL)))) + f": {lines[row].note}"
            for (name, arm), row in rows.items()
        )
        caption = "A bar ends when its arm is dropped. On the right are the last released state and any verdict."
        yield sheet.figure("timeline", f"Timeline of arms{part}", caption, facts)


def _shared_headings(courses: dict[tuple[str, str], object], names: Names) -> dict[str, str]:
    """Populations in which the same has happened are drawn once. By the first of them, a heading that names all."""
    own: dict[str, dict[str, object]] = {}
    for (population, arm), course in courses.items():
        own.setdefault(population, {})[arm] = course
    headings: dict[str, str] = {}
    for population, arms in own.items():
        label = names.group(population)
        alike = (each for each in headings if each != ALL and own[each] == arms)
        if first := next((each for each in alike if len(headings[each] + label) < MOST_LETTERS), None):
            headings[first] += f", {label}"
        else:
            headings[population] = label
    return headings


def _end(course: Course) -> float:
    return max(next((period.day for period in course.periods if period.ending), course.day), 1)
