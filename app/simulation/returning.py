"""Virtual participants who come back to be randomized at their next line of therapy."""

import numpy as np

from app.design import Design
from app.design.arms import Lines
from app.simulation.streams import Streams
from app.stats.arrays import Ints
from app.stats.data import Data
from app.stats.factors import SITE


class Returning:
    """An arrival at a later line is, by chance, the site's earliest participant who had that backbone, could have had
    any, and lives.

    From then on they have the hazard of the new arm, so both of their randomizations end with one death.
    """

    def __init__(self, design: Design, lines: Lines, share: float, streams: Streams) -> None:
        self._lines, layout = lines, design.layout
        self._returns = streams.uniform("returning", design.max_participants) < share
        levels = layout.levels(lines.previous)
        self._backbone = np.array([levels.index(layout.arms[control]) for control in layout.references])
        self.earlier = np.full(self._returns.shape, -1)
        """[T, N]: the same participant's randomization at the line before, or -1."""

    def link(self, data: Data, rows: Ints, start: Ints, end: Ints) -> None:
        """Find out who those are that have just been randomized."""
        for row, first, last in zip(rows, start, end, strict=True):
            line, previous, site = (data.factors[name][row] for name in (*dict(self._lines).values(), SITE))
            day, earlier = data.day[row], self.earlier[row]
            for who in first + np.flatnonzero(self._returns[row, first:last] & (line[first:last] > 0)):
                fits = (line[:who] == 0) & (site[:who] == site[who])
                fits &= self._backbone[data.main.arm[row, :who]] == previous[who]
                fits &= ~np.isin(previous[:who], self._backbone)
                fits[earlier[earlier >= 0]] = False
                for outcomes in data.outcomes.values():
                    assert outcomes.exposure is not None
                    fits &= day[:who] + outcomes.exposure[row, :who] > day[who]
                if fits.any():
                    earlier[who] = fits.argmax()
                    self._share_outcomes(data, row, who)

    def _share_outcomes(self, data: Data, row: int, who: int) -> None:
        first = self.earlier[row, who]
        for outcomes in data.outcomes.values():
            assert outcomes.exposure is not None
            outcomes.exposure[row, first] = outcomes.exposure[row, who] + data.day[row, who] - data.day[row, first]
            outcomes.value[row, first] = outcomes.value[row, who]
            outcomes.reported[row, first] = outcomes.reported[row, who]
