"""Hamiltonian Monte Carlo in the proposal's coordinates, for posteriors that importance sampling cannot reach.

Chains are the columns of one array. The standard normal part of the motion is a rotation, which is done exactly, so
only what the proposal got wrong needs small steps (Shahbaba et al. 2014). Scales move by Metropolis steps that hold
`z` still, which avoids the funnel between a scale and its block.
"""

import numpy as np

from app.stats.regression import diagnostics
from app.stats.regression.arrays import Reals, Whole
from app.stats.regression.diagnostics import Diagnostics
from app.stats.regression.draws import Draws
from app.stats.regression.importance import normalise, propose, weigh
from app.stats.regression.proposal import Point, Proposal

MOST_STEPS = 64
LONGEST_WINDOW = 512
# An error in energy that only a trajectory which has left the posterior shows.
DIVERGENCE = 1000.0


class Chains:
    """Growing Markov chains of the coefficients numbered `keep`."""

    def __init__(self, proposal: Proposal, count: int, keep: Whole, rng: np.random.Generator) -> None:
        self.proposal, self.keep = proposal, keep
        batch = propose(proposal, 2 * count, rng)
        # Tempered weights keep the starts apart, so that R-hat can see chains that do not mix.
        weights = np.nan_to_num(normalise(weigh(proposal.model, batch) / 4).ravel())
        if not weights.any():
            raise np.linalg.LinAlgError("no draw has a finite density: a prior is too narrow or too wide")
        start = rng.choice(4 * count, count, p=weights)
        self.log_sds, self.z = batch.log_sds[:, start], batch.z[:, start]
        point = proposal.place(self.log_sds, self.z)
        self.x, self.height = point.x, self._height(point)
        self.steps, self.angle = 2, np.pi / 2
        self._warm_up(rng)
        self.kept: list[Reals] = []
        self._stream = object()
        self.acceptance: list[float] = []
        self.divergent: list[float] = []
        self.trace: list[Reals] = []
        self._run(self.window, rng)
        while self.diagnostics.failures and len(self.kept) < 4 * self.window:
            self._run(len(self.kept), rng)

    def _height(self, point: Point) -> Reals:
        return np.fmax(point.log_prior + self.proposal.model.log_likelihood(point.x), -np.inf)

    def _move_coefficients(self, rng: np.random.Generator) -> Reals:
        """One trajectory for each chain. Returns its error in energy."""
        z = self.z
        velocity: Reals = rng.standard_normal(z.shape, z.dtype)
        before = (velocity**2).sum(axis=0) / 2 - self.height
        step = np.asarray(rng.uniform(0.4, 1.4, z.shape[1]) * self.angle / self.steps, z.dtype)
        cosine, sine = np.cos(step), np.sin(step)
        point = self.proposal.place(self.log_sds, z)
        kick: Reals = step / 2 * (self.proposal.gradient(self.log_sds, point) + z)
        for _ in range(self.steps):
            velocity += kick
            z, velocity = cosine * z + sine * velocity, cosine * velocity - sine * z
            point = self.proposal.place(self.log_sds, z)
            kick = step / 2 * (self.proposal.gradient(self.log_sds, point) + z)
            velocity += kick
        height = self._height(point)
        error: Reals = np.fmin((velocity**2).sum(axis=0) / 2 - height - before, np.inf)
        self._accept(rng.standard_exponential(len(error)) > error, self.log_sds, z, point, height)
        return error

    def _move_scales(self, rng: np.random.Generator) -> None:
        """For each scale, half the chains try a new draw from its marginal, and half a step that can leave it."""
        count = self.z.shape[1]
        for index, marginal in enumerate(self.proposal.marginals):
            here = self.log_sds[index]
            cells = marginal.cells(count, rng)
            jumps = rng.random(count) < 0.5
            stride = marginal.quantile(0.8) - marginal.quantile(0.2)
            log_sds = self.log_sds.copy()
            log_sds[index] = np.where(jumps, marginal.within(cells, rng), here + stride * rng.standard_normal(count))
            point = self.proposal.place(log_sds, self.z)
            height = self._height(point)
            loss = self.height - height + np.where(jumps, marginal.heights[cells] - marginal.log_density(here), 0)
            self._accept(rng.standard_exponential(count) > loss, log_sds, self.z, point, height)

    def _accept(self, moves: np.typing.NDArray[np.bool_], log_sds: Reals, z: Reals, to: Point, height: Reals) -> None:
        self.log_sds, self.z = np.where(moves, log_sds, self.log_sds), np.where(moves, z, self.z)
        self.x, self.height = np.where(moves, to.x, self.x), np.where(moves, height, self.height)

    def _state(self) -> Reals:
        """What R-hat watches."""
        return np.vstack([self.z, self.log_sds, self.height], dtype=np.float32)

    def _warm_up(self, rng: np.random.Generator) -> None:
        """Shorten the steps until trajectories are accepted, and lengthen the window until chains mix within it."""
        self.window = 16
        while self.window < LONGEST_WINDOW:
            trace, errors = [], []
            for _ in range(self.window):
                errors.append(self._move_coefficients(rng))
                self._move_scales(rng)
                trace.append(self._state())
                recent = np.array(errors[-4:])
                rough = np.exp(-recent.clip(0)).mean() < 0.8 or (recent > DIVERGENCE).mean() > 0.004
                if len(errors) >= 4 and rough and self.steps < MOST_STEPS:
                    self.steps, errors = min(self.steps * 3 // 2, MOST_STEPS), []
            self.window *= 2
            if diagnostics.r_hat(np.stack(trace, axis=1)) < 1.1:
                break
            # Slow mixing often means that the posterior is wider than the proposal.
            if self.steps * 3 // 2 <= MOST_STEPS:
                self.steps, self.angle = self.steps * 3 // 2, self.angle * 1.3

    def _run(self, length: int, rng: np.random.Generator) -> None:
        for _ in range(length):
            error = self._move_coefficients(rng)
            self._move_scales(rng)
            self.acceptance.append(np.exp(-error.clip(0)).mean())
            self.divergent.append((error > DIVERGENCE).mean())
            self.kept.append(self.x[self.keep])
            if len(self.trace) < 4 * self.window:
                self.trace.append(self._state())
        x = np.stack(self.kept, axis=1)
        self.draws = Draws(x.reshape(len(x), -1), np.full(x.shape[1:], 1 / (x.shape[1] * x.shape[2])), self._stream)
        measures = {
            "r_hat": diagnostics.r_hat(np.stack(self.trace, axis=1)),
            "acceptance": float(np.mean(self.acceptance)),
            "divergent": float(np.mean(self.divergent)),
        }
        failures = []
        if not measures["r_hat"] <= diagnostics.LARGEST_R_HAT:
            failures.append(f"the chains disagree (R-hat {measures['r_hat']:.2f})")
        if not measures["divergent"] <= diagnostics.LARGEST_DIVERGENT_SHARE:
            failures.append(f"{measures['divergent']:.1%} of the trajectories diverged")
        self.diagnostics = Diagnostics("Hamiltonian Monte Carlo", self.draws.weights.size, measures, tuple(failures))

    def extend(self, factor: float, rng: np.random.Generator) -> None:
        """Divide the variance of estimates by `factor`."""
        self._run(int(len(self.kept) * (factor - 1)) + 1, rng)

    def sample(self, count: int, rng: np.random.Generator) -> Reals:
        """New draws of all coefficients, equally weighted."""
        states = []
        for _ in range(-(-count // self.z.shape[1])):
            self._move_coefficients(rng)
            self._move_scales(rng)
            states.append(self.x)
        return np.hstack(states)[:, :count]
