"""Terms as the columns of a regression, with their priors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from app.stats.arrays import Floats, Ints
from app.stats.layout import Layout
from app.stats.models.regression.domains import baselines
from app.stats.models.regression.effects import ARM, INTERVAL, MAIN_SD, TIME, Effect, Time
from app.stats.models.regression.families import CategoricalFamily, Family, HazardFamily
from app.stats.models.regression.rows import OFFSET, Rows, Variables
from app.stats.models.regression.settings import Settings
from app.stats.regression.arrays import Matrix, Reals
from app.stats.regression.terms import Term, grid_walk, walk

MOST_COEFFICIENTS = 2000
LARGEST_DENSE = 50_000
LAYER = INTERVAL
"""The variable that numbers a participant's predictors."""


class TooLargeError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"the model has more than {MOST_COEFFICIENTS} coefficients")


@dataclass(frozen=True)
class Block:
    """A term. A row has one of its columns, found by adding up `places`, or none where one of those is negative.

    With `ARM` among its places, a row has such a column in each domain.
    """

    term: Term
    places: Sequence[tuple[str, Ints]] = ()
    numbers: Sequence[tuple[str, float]] = ()
    """The numeric variables that multiply it, each with its divisor."""
    joint: bool = False
    """Whether its places name each domain's arm by that domain's own variable."""


def _places(levels: int, chosen: Sequence[int], stride: int = 1) -> Ints:
    """One more than the levels, so that NO_ARM has none."""
    places = np.full(levels + 1, -100 * MOST_COEFFICIENTS)
    places[list(chosen)] = np.arange(len(chosen)) * stride
    return places


def _walk(effect: Effect, steps: int) -> Reals:
    """Doses are measured in their mean gap, so that a step's sd does not depend on their unit."""
    positions = np.array(list(effect.positions.values()))
    if effect.grid:
        return grid_walk(positions, None).basis
    at = positions[:, 0] * (steps - 1) / np.ptp(positions) if effect.doses else np.arange(steps)
    return walk(at, effect.walk or 1, None).basis


class Columns:
    """The family's own coefficients, the intercept, the terms, and time last: prediction does without it."""

    def __init__(self, settings: Settings, layout: Layout, variables: Variables, family: Family) -> None:
        self.settings, self.layout, self.family, self.spreads = settings, layout, family, variables.spreads
        self.levels = {**variables.levels, LAYER: family.layers}
        self.arm_variables, self.baselines = variables.arms, baselines(layout)
        mean, sd = family.intercept
        blocks = [Block(Term(np.full((1, 1), sd), mean=mean))] * family.has_intercept
        choices = [Effect.model_construct(of=(name,)) for name in variables.strata]
        blocks += self._implied() + [self._block(effect) for effect in (*choices, *settings.terms)]
        self.timeless = len(blocks)
        if isinstance(settings.time, Time):
            blocks.append(self._block(settings.time.effect))
            if settings.time.has_trend:
                span = max(self.levels[TIME] - 1, 1)
                blocks.append(Block(Term(np.full((1, 1), MAIN_SD * family.unit)), numbers=[(TIME, span)]))
        self.blocks = (
            [self._for_each_category(each) for each in blocks] if isinstance(family, CategoricalFamily) else blocks
        )
        self.starts = np.cumsum([family.own, *(block.term.size for block in self.blocks)]).tolist()
        if self.starts[-1] > MOST_COEFFICIENTS:
            raise TooLargeError

    def _implied(self) -> list[Block]:
        """Effects for the arms and intervals that no term covers."""
        arms, terms = self.layout.arms, self.settings.terms
        own = [term for term in terms if not term.others and not term.joint]
        covered = {arm for term in own for arm in term.positions or term.arms or arms}
        rest = [index for index, arm in enumerate(arms) if arm not in covered and len(arms) > 1]
        # Alone, all arms are alike, and a difference has the default sd. Beside other terms the control is zero,
        # unless a walk over doses has taken that place for its lowest dose.
        sd = self.family.unit * MAIN_SD * (1 if own else 0.5**0.5)
        if own and not any(term.positions for term in own):
            rest = [index for index in rest if index not in self.baselines]
        blocks = [Block(Term(sd * np.eye(len(rest))), [(ARM, _places(len(arms), rest))])] if rest else []
        layers = self.family.layers
        if (
            isinstance(self.family, HazardFamily)
            and layers > 1
            and all(term.of != (INTERVAL,) or term.differs_by_arm for term in terms)
        ):
            blocks.append(Block(Term(MAIN_SD * 0.5**0.5 * np.eye(layers)), [(LAYER, np.arange(layers))]))
        return blocks

    def _chosen(self, effect: Effect, name: str) -> Sequence[int]:
        """The levels that have a column. With a fixed sd, the control and a factor's first level are zero."""
        every = effect.pooled or effect.walk
        if name != ARM:
            return range(0 if every else 1, self.levels[name])
        names = effect.positions or effect.arms or self.layout.arms
        arms = [self.layout.arms.index(arm) for arm in dict.fromkeys(names)]
        return [arm for arm in arms if every or effect.arms or arm not in self.baselines]

    def _block(self, effect: Effect) -> Block:
        places, size, steps = [], 1, 1
        for name in effect.of:
            if name in self.levels:
                chosen = self._chosen(effect, name)
                places.append((name, _places(self.levels[name], chosen, size)))
                steps = len(chosen) if size == 1 and len(places) == 1 else steps
                if (size := size * len(chosen)) > MOST_COEFFICIENTS:
                    raise TooLargeError
        if effect.arms and ARM not in effect.of:
            places.append((ARM, _places(self.levels[ARM], [self.layout.arms.index(arm) for arm in effect.arms], 0)))
        for domain, arms in effect.joins(self.layout).items():
            places.append((self.arm_variables[domain], _places(self.levels[ARM], arms, size if effect.domains else 0)))
            if (size := size * (len(arms) if effect.domains else 1)) > MOST_COEFFICIENTS:
                raise TooLargeError

        sd = effect.prior_sd(self.family.unit)
        if effect.walk:
            basis = _walk(effect, steps)
            basis = basis if size == steps else np.kron(np.eye(size // steps), basis)
        else:
            basis = np.eye(size)
        term = Term(sd * basis, mean=effect.mean) if isinstance(sd, float) else Term(basis, sd.scale)
        # A prior that the design states is for a unit of the factor, and a default one for its standard deviation.
        stated = effect.sd not in (None, "learnt")
        numbers = [(name, 1.0 if stated else self.spreads[name]) for name in effect.of if name in self.spreads]
        return Block(term, places, numbers, effect.joint)

    def _for_each_category(self, block: Block) -> Block:
        layers, term = self.family.layers, block.term
        if (layers - 1) * term.size > MOST_COEFFICIENTS:
            raise TooLargeError
        places = [*block.places, (LAYER, _places(layers, range(1, layers), term.size))]
        return replace(block, term=replace(term, basis=np.kron(np.eye(layers - 1), term.basis)), places=places)

    def matrix(self, rows: Rows, timeless: bool = False) -> tuple[Matrix, Floats | None]:
        """The matrix and the offsets of the rows (layer, row). Without time, they are those of the latest bucket."""
        blocks = self.blocks[: self.timeless] if timeless else self.blocks
        count = len(rows[ARM])
        if (layers := self.family.layers) > 1:
            rows = {name: np.tile(values, layers) for name, values in rows.items()}
        rows = {**rows, LAYER: np.arange(layers).repeat(count)}
        shape = (layers * count, self.starts[len(blocks)])
        entries = [
            (start, block, arm)
            for start, block in zip(self.starts, blocks, strict=False)
            for arm in (self.arm_variables if ARM in dict(block.places) and not block.joint else [ARM])
        ]
        column, value = np.zeros((len(entries), shape[0]), np.intp), np.ones((len(entries), shape[0]))
        for index, (_, block, arm) in enumerate(entries):
            for name, places in block.places:
                column[index] += places[rows[arm if name == ARM else name]]
            for name, divisor in block.numbers:
                value[index] *= rows[name] / divisor
        which, row = np.nonzero(column >= 0)
        at = (row, column[which, row] + np.array([start for start, _, _ in entries], np.intp)[which])
        if shape[0] * shape[1] > LARGEST_DENSE:
            return csr_array((value[which, row], at), shape), self._offsets(rows)
        matrix = np.zeros(shape)
        matrix[at] = value[which, row]
        return matrix, self._offsets(rows)

    def _offsets(self, rows: Rows) -> Floats | None:
        if not isinstance(offset := self.settings.offset, dict):
            return rows.get(OFFSET)
        amounts = {name: np.array([offset[name][level] for level in self.layout.levels(name)]) for name in offset}
        return sum((amounts[name][rows[name]] for name in offset), np.zeros(len(rows[ARM])))
