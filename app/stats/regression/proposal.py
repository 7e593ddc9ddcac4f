"""A map from standard normal values to something close to the posterior, for any values of the learnt scales.

Under a quadratic likelihood, a block given the blocks drawn before it is normal. In the eigenvectors of its curvature
the precision is `eigenvalue + 1 / sd²`, so every draw can have its own sd at no cost in factorizations. The blocks
still to be drawn are integrated out at their median sd. That is exact for one learnt scale, and close for several,
since small blocks, whose scales are least certain, are drawn first. There is no grid of scales to limit their number
or to leave an error of its own.
"""

from dataclasses import dataclass

import numpy as np

from app.stats.regression.arrays import Reals
from app.stats.regression.expansion import Expansion
from app.stats.regression.marginal import Marginal
from app.stats.regression.model import Model


@dataclass(frozen=True)
class Stage:
    """One block's likelihood in its eigenvectors. Its linear part is `linear - coupling @ (the later blocks)`."""

    block: slice
    curvature: Reals
    linear: Reals
    coupling: Reals


@dataclass(frozen=True)
class Point:
    """Draws: the blocks in their eigenvectors, the coefficients, and log(prior density * the map's Jacobian)."""

    rotated: Reals
    x: Reals
    log_prior: Reals


class Proposal:
    """The map for one expansion of the likelihood. `medians` are a first guess at the logarithms of the scales."""

    def __init__(self, model: Model, expansion: Expansion, medians: Reals) -> None:
        self.model, self.expansion, self.medians = model, expansion, medians
        self.marginals: list[Marginal] = []
        if len(model.scales) > 1:
            for _ in range(3):
                self._adopt(self._marginals_given_others())

        curvature, linear = expansion.curvature.copy(), expansion.linear.copy()
        precision = model.prior_precision(self.medians)
        rotation = np.zeros_like(curvature)
        parts = []
        for block in model.blocks:
            later = slice(block.stop, None)
            values, vectors = np.linalg.eigh(curvature[block, block])
            values, own, coupling = np.maximum(values, 0), linear[block] @ vectors, vectors.T @ curvature[block, later]
            damped = coupling.T / (values + precision[block])
            curvature[later, later] -= damped @ coupling
            linear[later] -= damped @ own
            rotation[block, block] = vectors
            parts.append((block, values, own, coupling))
        if len(model.scales) == 1:
            self._adopt([Marginal(model.scales[0], values, own)])

        dtype = model.dtype
        self.stages = [
            Stage(
                block,
                values[:, None].astype(dtype),
                own[:, None].astype(dtype),
                (coupling @ rotation[block.stop :, block.stop :]).astype(dtype),
            )
            for block, values, own, coupling in parts
        ]
        self.mean: Reals = model.mean.astype(dtype)
        self.basis: Reals = (model.basis @ rotation).astype(dtype)

    def _adopt(self, marginals: list[Marginal]) -> None:
        self.marginals = marginals
        self.medians = np.array([marginal.quantile(0.5) for marginal in marginals])

    def _marginals_given_others(self) -> list[Marginal]:
        """Each scale's posterior, with the others at their medians."""
        sd = self.model.prior_precision(self.medians) ** -0.5
        covariance = np.linalg.inv(sd[:, None] * self.expansion.curvature * sd + np.eye(len(sd)))
        mean = covariance @ (sd * self.expansion.linear)
        marginals = []
        for scale, block in zip(self.model.scales, self.model.blocks[1:], strict=True):
            variances, vectors = np.linalg.eigh(covariance[block, block])
            curvature = np.maximum(1 / variances - 1, 0) / sd[block] ** 2
            marginals.append(Marginal(scale, curvature, mean[block] @ vectors / variances / sd[block]))
        return marginals

    def _precisions(self, log_sds: Reals) -> list[Reals]:
        """Each block's prior precision, for each draw."""
        return [np.ones(1, self.model.dtype), *np.exp(-2 * log_sds).astype(self.model.dtype)]

    def stretch(self, z: Reals) -> Reals | float:
        """Spread `z`, in place, in step with each draw's residual sd. Returns the logarithm of the map's Jacobian.

        What the data determine has an error in proportion to that sd, and a quadratic cannot say so. Left out, it makes
        the weights in the sd's tails uneven once there are many coefficients.
        """
        if self.model.residual is None:
            return 0.0
        curvature = np.concatenate([stage.curvature[:, 0] for stage in self.stages])
        precision = curvature + self.model.prior_precision(self.medians)
        share, sds = curvature / precision, self.basis[self.model.residual] / np.sqrt(precision)
        own = np.abs(sds).argmax()
        share[own] = 0
        # Each coefficient that the data determine also takes a degree of freedom from the residual sd.
        wider = max(1 - 2 * sds[own] ** 2 * (share @ share), 0.5) ** -0.5
        z[own] *= wider
        change = sds[own] * z[own]
        z *= np.exp(share[:, None] * change)
        return np.asarray(np.log(wider) + share.sum() * change)

    def place(self, log_sds: Reals, z: Reals) -> Point:
        """Map `z`, with the shape (dimension, draw), given `log_sds`, with the shape (scale, draw)."""
        rotated = np.empty_like(z)
        log_prior = np.zeros(z.shape[1])
        for stage, prior in zip(self.stages[::-1], self._precisions(log_sds)[::-1], strict=True):
            precision = stage.curvature + prior
            root = np.sqrt(precision)
            earlier = rotated[stage.block.stop :]
            linear = stage.linear - stage.coupling @ earlier if len(earlier) else stage.linear
            values = np.divide(linear / root + z[stage.block], root, out=rotated[stage.block])
            log_prior -= (np.einsum("ij,ij->j", values, values) * prior + np.log(precision / prior).sum(axis=0)) / 2
        for scale, log_sd in zip(self.model.scales, log_sds, strict=True):
            log_prior += scale.log_density(log_sd)
        x = self.basis @ rotated
        x += self.mean
        return Point(rotated, x, log_prior)

    def gradient(self, log_sds: Reals, point: Point) -> Reals:
        """The gradient by `z` of the log posterior, by the chain rule back through the stages."""
        gradient: Reals = self.basis.T @ self.model.gradient(point.x).astype(self.model.dtype)
        for stage, prior in zip(self.stages, self._precisions(log_sds), strict=True):
            precision = stage.curvature + prior
            own = gradient[stage.block] - prior * point.rotated[stage.block]
            gradient[stage.block.stop :] -= stage.coupling.T @ (own / precision)
            gradient[stage.block] = own / np.sqrt(precision)
        return gradient
