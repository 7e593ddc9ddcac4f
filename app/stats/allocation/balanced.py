"""What the policies that remember earlier allocations share."""

from abc import abstractmethod
from collections.abc import Iterator

from app.errors import Problem
from app.stats.arrays import Floats, Ints
from app.stats.factors import SITE
from app.stats.layout import Layout
from app.stats.part import Part, unknown

MAX_TICKETS = 100


class Balanced(Part):
    """A policy that keeps tallies: a row of whole numbers for each combination of levels that it balances.

    Tallies are kept apart for each subtype and each set of offered arms, so the arms that are compared are balanced,
    and an arm that returns from a pause does not catch up.
    """

    @property
    @abstractmethod
    def margins(self) -> tuple[tuple[str, ...], ...]:
        """Sets of factors. A participant uses one tally for each."""

    @abstractmethod
    def width(self, ratios: Ints) -> int:
        """The length of a tally."""

    @abstractmethod
    def step(self, ratios: Ints, shares: Floats, tallies: Ints, draws: Floats) -> tuple[Floats, Ints, Ints]:
        """Randomize one participant in each trial.

        From the offer's shares [T, A], the participant's tallies [T, margins, width] and two uniform draws [2, T], give
        the probabilities [T, A], the arm, which is `pick(probabilities, draws[0])`, and the new tallies.
        """

    @abstractmethod
    def problems(self, layout: Layout) -> Iterator[Problem]: ...

    def margin_problems(self, layout: Layout, field: str) -> Iterator[Problem]:
        known = [SITE, *(name for name in layout.factors if layout.levels(name))]
        names = [name for margin in self.margins for name in margin]
        for name in dict.fromkeys(names):
            if name not in known:
                yield Problem(unknown("factor with levels", name, known), field)
            elif names.count(name) > 1:
                yield Problem(f"{name} is listed twice", field)
        if (layout.ratios % 1).any() or layout.whole_ratios.sum() > MAX_TICKETS:
            yield Problem(f"needs ratios that are whole numbers and add up to at most {MAX_TICKETS}", "kind")
