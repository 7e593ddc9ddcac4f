"""Finding a good proposal: Laplace's approximation, refitted over its own draws."""

from typing import NamedTuple

import numpy as np

from app.stats.regression.arrays import Reals
from app.stats.regression.diagnostics import efficiency
from app.stats.regression.expansion import expand, expand_at_mode
from app.stats.regression.importance import Batch, normalise, propose, resample, weigh
from app.stats.regression.model import Model
from app.stats.regression.proposal import Proposal


class Pilot(NamedTuple):
    """A proposal with a first sample from it."""

    proposal: Proposal
    batch: Batch
    log_weights: Reals

    @classmethod
    def of(cls, proposal: Proposal, pairs: int, rng: np.random.Generator) -> "Pilot":
        batch = propose(proposal, pairs, rng)
        return cls(proposal, batch, weigh(proposal.model, batch))

    @property
    def efficiency(self) -> float:
        return efficiency(normalise(self.log_weights))


def tune(model: Model, pairs: int, enough: float, rng: np.random.Generator) -> Pilot:
    """Improve the proposal until its efficiency is `enough`, or stops rising."""
    medians = np.log([scale.typical for scale in model.scales])
    pilot = Pilot.of(Proposal(model, expand_at_mode(model, medians), medians), pairs, rng)

    # Variational steps work however poor the start. One is kept if it raises the mean log weight, the evidence bound.
    share = 1.0
    for _ in range(20):
        if pilot.efficiency >= enough:
            return pilot
        target = expand(model, pilot.batch.x[:, :: pairs // 128])
        if not (np.isfinite(target.curvature).all() and np.isfinite(target.linear).all()):
            break
        expansion = pilot.proposal.expansion.towards(target, share)
        trial = Pilot.of(Proposal(model, expansion, pilot.proposal.medians), pairs, rng)
        gain = trial.log_weights.mean() - pilot.log_weights.mean()
        if gain > 0:
            pilot = trial
        else:
            share /= 3
        if abs(gain) < 0.05 or share < 0.02:
            break

    # They leave a skewed posterior's proposal too narrow, so try a flatter one, fitted where the weight is.
    if 0.05 < pilot.efficiency < 0.85:
        target = expand(model, pilot.batch.x[:, resample(normalise(pilot.log_weights), 256, rng)], bend=0.8)
        trial = Pilot.of(Proposal(model, target, pilot.proposal.medians), pairs, rng)
        if trial.efficiency > 0.9 * pilot.efficiency:
            return trial
    return pilot
