"""Each rule's quantity against its threshold, look by look."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from app.reports import wording
from app.reports.course import Analysed
from app.reports.plots import axes, svg
from app.reports.plots.sheets import MOST_PANELS, Sheet, pages
from app.reports.plots.svg import Figure, Pen
from app.reports.readings import comparisons, readings
from app.reports.wording import Names

MOST_LOOKS = 100


@dataclass
class _Track:
    """One measure, with every rule's threshold for it. Each is by the look's id."""

    values: dict[str, dict[str, dict[int, float]]] = field(default_factory=dict)
    """By population and arm."""
    thresholds: dict[str, dict[int, float]] = field(default_factory=dict)
    """By the legend's words."""
    judged: set[tuple[str, str]] = field(default_factory=set)
    """Those words and a population."""


def rule_tracks(looks: Sequence[Analysed], names: Names) -> Iterator[Figure]:
    looks = [look for look in looks if not look.results["failure"]]
    looks = looks[:: -(len(looks) // MOST_LOOKS + 1)][::-1]
    tracks: dict[tuple[str, bool], _Track] = {}
    for look in looks:
        for rule in look.design.rules:
            found = comparisons(look.design, rule)
            of_quantities = [each for each in found if look.design.quantities.keys() & each.measure.names]
            for comparison in of_quantities or found:
                track = tracks.setdefault((comparison.measure, rule.safety), _Track())
                only = {"every": "", "interim": " (interim looks)", "final": " (final analysis)"}[rule.at]
                words = names.say(f"{rule.name}: {comparison.sign} {comparison.bound}{only}")
                for reading in readings(look, rule, comparison):
                    by_arm = track.values.setdefault(reading.population, {})
                    by_arm.setdefault(reading.arm, {})[look.id] = reading.value
                    track.thresholds.setdefault(words, {})[look.id] = reading.threshold
                    track.judged.add((words, reading.population))
    for (measure, safety), track in tracks.items():
        for populations, part in pages(list(track.values), MOST_PANELS):
            title = f"{names.say(measure)} against its {'safety ' * safety}thresholds{part}"
            yield _figure(title, track, populations, [look.id for look in looks], names)


def _figure(title: str, track: _Track, populations: Sequence[str], ids: list[int], names: Names) -> Figure:
    bounds = [each for by_look in track.thresholds.values() for each in by_look.values()]
    values = [each for name in populations for by_look in track.values[name].values() for each in by_look.values()]
    shares = all(0 <= each <= 1 for each in values) and all(0 < each < 1 for each in bounds)
    stretched = shares and any(abs(each - 0.5) > 0.44 for each in bounds)
    whole = not shares and all(each % 1 == 0 for each in values)
    y = axes.odds() if stretched else axes.linear([*values, *bounds, 0], whole=whole)
    first, last = ids[0] - 0.5, ids[-1] + 0.5
    ticks = [tick for tick in axes.linear(ids, whole=True).ticks if first < tick[0] < last]
    x = axes.Axis(first, last, [(each, str(each)) for each in ids] if len(ids) < 9 else ticks, "Analysis")
    pens = {
        words: Pen(svg.ALERT if index % 2 else svg.INK, dash=svg.dash(1 + index // 2 % 3), width=1.2)
        for index, words in enumerate(track.thresholds)
    }
    sheet = Sheet(names.legend({arm for name in populations for arm in track.values[name]}) | pens)
    titled = list(populations) != ["all"]
    panels = sheet.panels([(names.population(name) * titled, x, y) for name in populations])
    facts = []
    for panel, population in zip(panels, populations, strict=True):
        for words, by_look in track.thresholds.items():
            if (words, population) in track.judged:
                panel.line([(at + side, bound) for at, bound in by_look.items() for side in (-0.5, 0.5)], pens[words])
        for arm in names.arms:
            if points := list(track.values[population].get(arm, {}).items()):
                panel.series(points, names.pen(arm))
                facts.append(f"{names.place(arm, population)} was last at {wording.number(points[-1][1], 4)}")
    caption = "The values before any rule acted. A rule may have further conditions."
    scale = " The scale is log odds, and ends at 0.0001 and 0.9999." * stretched
    return sheet.figure("rule", title, caption + scale, [*facts, *pens])
