"""Importance sampling from the proposal, in antithetic pairs, with unweighed draws as a control variate."""

from dataclasses import dataclass

import numpy as np

from app.stats.regression import diagnostics
from app.stats.regression.arrays import Reals, Whole
from app.stats.regression.diagnostics import Diagnostics
from app.stats.regression.draws import Draws
from app.stats.regression.model import Model
from app.stats.regression.proposal import Proposal

# Some draws are spread wider, which bounds the weights where the posterior has the heavier tail. That is above all
# where a scale is large, so their share rises from this one to nearly all in a scale's upper tail.
WIDE_SHARE = 0.05
# Array elements to work on at a time, so that they stay in the processor's cache.
CHUNK = 130_000
# No weight above this many times the mean is a tail at all, whatever shape is fitted to it.
HARMLESS_WEIGHT = 4.0


@dataclass(frozen=True)
class Batch:
    """Draws from a proposal, with their log density. The second half mirrors the first."""

    log_sds: Reals
    z: Reals
    x: Reals
    log_ratio: Reals  # Prior over proposal.


def propose(proposal: Proposal, pairs: int, rng: np.random.Generator) -> Batch:
    size, scales = proposal.model.dimension, len(proposal.marginals)
    log_sds, log_density = np.empty((scales, 2, pairs)), np.zeros(pairs)
    share = np.full(pairs, WIDE_SHARE)
    for row, marginal in zip(log_sds, proposal.marginals, strict=True):
        cell = marginal.cells(pairs, rng)
        row[:] = marginal.within(cell, rng)
        log_density += marginal.heights[cell]
        share += (marginal.cumulative**8 * (0.95 - WIDE_SHARE) / scales)[cell]

    half = rng.standard_normal((size, pairs), proposal.model.dtype)
    variance = 1 + 14 / (size + 2)
    half *= np.where(rng.random(pairs) < share, variance**0.5, 1).astype(half.dtype)
    z = np.concatenate([half, -half], axis=1)
    radius = np.einsum("ij,ij->j", half, half).astype(float) / 2
    log_density += (
        np.log(1 - share + share * np.exp(radius * (1 - 1 / variance) - size / 2 * np.log(variance))) - radius
    )
    both = log_sds.reshape(len(log_sds), 2 * pairs)
    log_jacobian = proposal.stretch(z)
    point = proposal.place(both, z)
    return Batch(both, z, point.x, (point.log_prior + log_jacobian).reshape(2, pairs) - log_density)


def weigh(model: Model, batch: Batch) -> Reals:
    """The log importance weights, with the shape (2, pair)."""
    step = max(32, CHUNK // (model.rows + 1))
    parts = [model.log_likelihood(batch.x[:, start : start + step]) for start in range(0, batch.x.shape[1], step)]
    return np.fmax(batch.log_ratio + np.concatenate(parts).reshape(2, -1), -np.inf)


def normalise(log_weights: Reals) -> Reals:
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def resample(weights: Reals, count: int, rng: np.random.Generator) -> Whole:
    """Systematic resampling."""
    return weights.cumsum()[:-1].searchsorted((np.arange(count) + rng.random()) / count)


class Importance:
    """A growing importance sample of the coefficients numbered `keep`."""

    def __init__(self, proposal: Proposal, batch: Batch, log_weights: Reals, keep: Whole) -> None:
        self.proposal, self.keep = proposal, keep
        self.log_weights = [log_weights]
        self.parts, self.is_weighed = [self._kept(batch)], [True] * log_weights.shape[1]
        self._stream = object()
        self._gather()

    def _kept(self, batch: Batch) -> Reals:
        return batch.x[self.keep].reshape(len(self.keep), 2, -1)

    def extend(self, factor: float, rng: np.random.Generator) -> None:
        """Divide the variance of estimates by `factor`.

        Where the likelihood is dear and the weights are even, most draws skip it: they estimate a quantity under the
        proposal, and the weighed draws only the difference that the posterior makes.
        """
        model = self.proposal.model
        spread = max(1 / self.diagnostics.measures["efficiency"] - 1, 0.02)
        weighed, every = sum(each.shape[1] for each in self.log_weights), self.draws.weights.shape[1]
        variance = (spread / weighed + 1 / every) / factor
        ratio = np.sqrt(model.rows / (6 * model.dimension) / spread)
        ratio = ratio if ratio > 3 and spread < 0.5 else 1
        wanted = int((spread + 1 / ratio) / variance) + 1
        more = max(wanted - weighed, 0)
        step = max(64, CHUNK // (2 * model.dimension))
        for start in range(0, more, step):
            batch = propose(self.proposal, min(step, more - start), rng)
            self.log_weights.append(weigh(model, batch))
            self.parts.append(self._kept(batch))
        self.is_weighed += [True] * more
        more = int(wanted * ratio) - every - more
        for start in range(0, more, step):
            self.parts.append(self._kept(propose(self.proposal, min(step, more - start), rng)))
        self.is_weighed += [False] * more
        self._gather()

    def _gather(self) -> None:
        weights = normalise(np.concatenate(self.log_weights, axis=1))
        self.parts = [x := np.concatenate(self.parts, axis=2)]
        signed = np.full(x.shape[1:], 0.5 / x.shape[2])
        signed[:, np.array(self.is_weighed)] += weights - 1 / weights.size
        self.draws = Draws(x.reshape(len(x), -1), signed, self._stream)

        measures = {"efficiency": diagnostics.efficiency(weights)}
        failures = []
        if not measures["efficiency"] >= diagnostics.LEAST_EFFICIENCY:
            failures.append("the importance weights are too uneven")
        elif weights.max() * weights.size > HARMLESS_WEIGHT:
            measures["pareto_k"] = diagnostics.pareto_k(weights)
            if not measures["pareto_k"] <= diagnostics.LARGEST_PARETO_K:
                failures.append("the importance weights have too heavy a tail")
        self.diagnostics = Diagnostics("importance sampling", signed.size, measures, tuple(failures))

    def sample(self, count: int, rng: np.random.Generator) -> Reals:
        """New draws of all coefficients, equally weighted."""
        batch = propose(self.proposal, max(count, 128), rng)
        return batch.x[:, rng.permutation(resample(normalise(weigh(self.proposal.model, batch)), count, rng))]
