"""Virtual early visits, and the dropout that they lead to.

Visits are tied to the outcome through normal scores: a part that the participant keeps, and a Markov chain. So their
rates, means and correlations can be anything, by arm, whatever the design's longitudinal model assumes.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from app.design import Design
from app.simulation.courses import Visit
from app.simulation.scenarios import Scenario
from app.simulation.streams import Streams
from app.stats.arrays import Floats, Ints
from app.stats.data import Window
from app.stats.endpoints.levels import Levels


def outcome_draws(design: Design, scenario: Scenario, name: str, streams: Streams) -> Floats:
    """[T, N]: the uniform draws that an endpoint's outcomes are made of."""
    own = streams.uniform(f"outcome/{name}", design.max_participants)
    if not (link := scenario.behaviour(name).linked):
        return own
    correlation = link.correlation * design.endpoints[name].direction * design.endpoints[link.endpoint].direction
    other = outcome_draws(design, scenario, link.endpoint, streams)
    return np.asarray(ndtr(correlation * _scores(other) + np.sqrt(1 - correlation**2) * _scores(own)))


class Visits:
    def __init__(self, design: Design, scenario: Scenario, name: str, streams: Streams) -> None:
        self._endpoint, self._behaviour = design.endpoints[name], scenario.behaviour(name)
        self._arms, size = design.layout.arms, design.max_participants
        self.early = self._endpoint.schedule[:-1]
        self._noise = [streams.normal(f"visit/{name}/{visit}", size) for visit, _ in self.early]
        self._kept = streams.normal(f"persistence/{name}", size) if self._behaviour.persistence else None

    def generate(
        self, window: Window, arm: Ints, parameter: Floats, uniform: Floats, dropout: Floats, loss: Floats
    ) -> tuple[list[Floats], list[Floats], Floats]:
        """The early visits' values and days, and 0 for the last. Days are infinite once a participant has left."""
        values, badness = zip(*self._values(window, arm, parameter, uniform), strict=True)
        *early, last = (np.where(there, 0, np.inf) for there in self._attended(list(badness), dropout, loss))
        return list(values), [gone + day for gone, (_, day) in zip(early, self.early, strict=True)], last

    def _values(self, window: Window, arm: Ints, parameter: Floats, uniform: Floats) -> list[tuple[Floats, Floats]]:
        """For each early visit: its values, and how bad each is (0 or 1, or in sds from the arm's mean)."""
        endpoint, behaviour, found = self._endpoint, self._behaviour, []
        score, kept, share = _scores(uniform), 0.0, behaviour.persistence
        if self._kept is not None:
            kept = share * score + np.sqrt(share * (1 - share)) * self._kept[window]
        passing = score - kept
        for (label, _), noise in zip(reversed(self.early), reversed(self._noise), strict=True):
            visit = behaviour.visits.get(label) or Visit()
            correlation = self._by_arm(behaviour.correlation if visit.correlation is None else visit.correlation, arm)
            passing = correlation * passing + np.sqrt((1 - correlation**2) * (1 - share)) * noise[window]
            own = np.clip(parameter * self._by_arm(visit.share, arm), *endpoint.support)
            spread, plus = visit.sd or behaviour.spread_in(self._arms, arm), self._by_arm(visit.plus, arm)
            if visit.plus:
                own = (
                    endpoint.shifted(own, plus, spread) if isinstance(endpoint, Levels) else endpoint.shifted(own, plus)
                )
            value = endpoint.generate(own, ndtr(kept + passing).clip(0, 1 - 1e-16), spread).value
            bad = (
                endpoint.sign * (own - value) / spread
                if endpoint.type == "continuous"
                else value == (endpoint.sign < 0)
            )
            found.append((value, np.asarray(bad)))
        return found[::-1]

    def _attended(self, badness: list[Floats], dropout: Floats, loss: Floats) -> list[Floats]:
        """For each visit, the last included: who has not left before it. `loss` is a uniform draw for each."""
        endpoint, factor = self._endpoint, self._behaviour.dropout_odds or 1.0
        days = np.diff([day for _, day in endpoint.schedule], prepend=0) / (endpoint.due_days or 1)
        stays, attended = np.ones_like(loss), []
        for share, bad in zip(days, [np.zeros(()), *badness], strict=True):
            stays = stays / (1 + ((1 - dropout) ** -share - 1) * factor**bad)
            attended.append(loss >= 1 - stays)
        return attended

    def _by_arm(self, stated: float | dict[str, float] | None, arm: Ints) -> Floats:
        return np.array([stated[each] for each in self._arms])[arm] if isinstance(stated, dict) else np.array(stated)


def _scores(uniform: Floats) -> Floats:
    return np.asarray(ndtri(np.maximum(uniform, 1e-300)))
