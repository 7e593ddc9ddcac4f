"""The posterior of a regression model, to a stated precision."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.stats.regression.arrays import Reals, Whole
from app.stats.regression.diagnostics import Diagnostics
from app.stats.regression.draws import Draws
from app.stats.regression.hamiltonian import Chains
from app.stats.regression.importance import Importance
from app.stats.regression.model import Model
from app.stats.regression.tuning import tune

MOST_DRAWS = 2_000_000
MOST_VALUES = 60_000_000
# However many coefficients there are, there is room for the draws that a live analysis needs.
ENOUGH_DRAWS = 160_000
# Below this standard error the draws cost more than a careful proposal does.
FINE = 0.008
PRIOR_RETRIES = 4
SECOND_CHANCE = 16


class Sampler:
    """Importance sampling while its diagnostics pass, and Hamiltonian Monte Carlo from the moment that they do not.

    `precision` is the standard error wanted of a probability. Draws hold the coefficients numbered `keep`, or all.
    Overflow in a wild draw only gives it no weight, so floating-point warnings are off and the diagnostics judge.

    With `no_data`, uneven weights are bad luck and not a part of the posterior that the proposal misses. So importance
    sampling starts afresh a few times, since chains crawl in a prior's heavy tails.
    """

    def __init__(
        self, model: Model, rng: np.random.Generator, precision: float, keep: Whole | None = None, no_data: bool = False
    ) -> None:
        self.model, self.rng, self.precision = model, rng, precision
        self.keep = np.arange(len(model.mean)) if keep is None else keep
        self._wider: Reals | None = None
        self._widened: tuple[Draws, Draws] | None = None
        self._thinned: tuple[Draws, Draws] | None = None
        self._retries = PRIOR_RETRIES * no_data
        with np.errstate(all="ignore"):
            self._start()
            # One stray weight can fail a small first sample. Where many draws are needed, a larger one is cheap.
            if precision < FINE and self.diagnostics.failures:
                self._start()
                if not self.diagnostics.failures:
                    self._source.extend(SECOND_CHANCE, rng)
            self._apply_gate()

    def _start(self) -> None:
        pairs, enough = (512, 0.97) if self.precision < FINE else (256, 0.7)
        self._source: Importance | Chains = Importance(*tune(self.model, pairs, enough, self.rng), self.keep)
        self._proposal = self._source.proposal

    def _apply_gate(self) -> None:
        while self._retries and self.diagnostics.failures:
            self._retries -= 1
            self._start()
        if isinstance(self._source, Importance) and self.diagnostics.failures:
            small = self.model.rows + 10 * self.model.dimension < 1000
            chains = 256 if small and self.precision < FINE else 48
            self._source = Chains(self._source.proposal, chains, self.keep, self.rng)

    @property
    def centre(self) -> Reals:
        """[coefficient, 1]: near the posterior mean."""
        return self._proposal.place(self._proposal.medians[:, None], np.zeros((self.model.dimension, 1))).x

    def widen(self, scores: Reals) -> None:
        """Add the variance between imputations (Rubin's B), given that of the log likelihood's gradient.

        A change in the gradient moves the posterior by its covariance times that change: exactly so for a normal
        likelihood with known variances, and otherwise to first order. So one fit serves every imputation.
        """
        model, proposal = self.model, self._proposal
        precision = proposal.expansion.curvature + np.diag(model.prior_precision(proposal.medians))
        response = np.linalg.solve(precision, model.basis.T)
        values, vectors = np.linalg.eigh(response @ scores @ response.T)
        kept = values > 1e-8 * values[-1]
        self._wider = model.basis @ (vectors[:, kept] * np.sqrt(values[kept]))

    @property
    def draws(self) -> Draws:
        draws = self._source.draws
        if self._wider is None:
            return draws
        if self._widened is None or self._widened[0] is not draws:
            count, root = draws.x.shape[1], self._wider[self.keep].astype(draws.x.dtype)
            paired = len(draws.weights) == 2
            shifts = root @ self.rng.standard_normal((root.shape[1], count // (1 + paired)), np.float32)
            self._widened = draws, Draws(draws.x + (np.hstack([shifts, -shifts]) if paired else shifts), draws.weights)
        return self._widened[1]

    @property
    def fewer(self) -> Draws:
        """Enough for a median. A probability near a rule's threshold can need many times more than that."""
        if self.precision >= FINE:
            return self.draws
        if self._thinned is None or self._thinned[0] is not self.draws:
            self._thinned = self.draws, self.draws.thinned(0.3 / self.precision**2)
        return self._thinned[1]

    @property
    def diagnostics(self) -> Diagnostics:
        """Of the draws so far. Read them after the last estimate."""
        return self._source.diagnostics

    def extend(self, factor: float) -> bool:
        """Divide the variance of estimates by about `factor`. False if the draws have failed or reached their limit."""
        room = min(MOST_DRAWS, max(MOST_VALUES // len(self.keep), ENOUGH_DRAWS)) / self._source.draws.weights.size
        if room < 1.1 or self.diagnostics.failures:
            return False
        with np.errstate(all="ignore"):
            # An early error is itself rough, so a long way is gone in two steps.
            self._source.extend(min(max(1.08 * factor, 1.15) if factor < 30 else factor / 6, room), self.rng)
            self._apply_gate()
        return True

    def probability(
        self, event: Callable[[Reals], NDArray[Any]], wanted: Callable[[Reals], Reals] | None = None
    ) -> tuple[Reals, Reals]:
        """The probabilities of the events that `event` finds in draws, and their errors.

        It draws until each error is within the sampler's precision, or within what `wanted` asks for such values.
        """
        draws = self.fewer
        while True:
            value, error = draws.probability(event(draws.x))
            excess = float(np.max(error / (wanted(value) if wanted else self.precision), initial=0))
            if not excess > 1 or (draws is self.draws and not self.extend(excess**2)):
                return value, error
            draws = self.draws

    def quantile(self, statistic: Callable[[Reals], Reals], share: float) -> tuple[Reals, Reals]:
        """A quantile of the values [..., draw] that `statistic` finds in draws, and its error.

        The probability below it is drawn to the sampler's precision, and in the tails, where draws are sparse, to as
        little as half that error.
        """
        draws, wanted = self.fewer, self.precision * np.clip(4 * np.sqrt(share * (1 - share)), 0.5, 1)
        values = statistic(draws.x)
        first = draws.quantile(values, share)
        if np.max(draws.probability(values <= first[0][..., None])[1], initial=0) <= wanted:
            return first
        self.probability(lambda x: statistic(x) <= first[0][..., None], lambda _: wanted)
        return self.draws.quantile(statistic(self.draws.x), share)

    def sample(self, count: int, rng: np.random.Generator) -> Reals:
        """New, equally weighted draws of all coefficients, for prediction."""
        with np.errstate(all="ignore"):
            x = self._source.sample(count, rng).astype(float)
        return x if self._wider is None else x + self._wider @ rng.standard_normal((self._wider.shape[1], count))
