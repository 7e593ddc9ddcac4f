"""A quadratic stand-in for the log likelihood. It only shapes the proposal: no result rests on it uncorrected."""

from dataclasses import dataclass

import numpy as np
import scipy

from app.stats.regression.arrays import Reals
from app.stats.regression.model import Model


@dataclass(frozen=True)
class Expansion:
    """The log likelihood of `u`, as `linear @ u - u @ curvature @ u / 2`."""

    curvature: Reals
    linear: Reals

    def towards(self, other: "Expansion", share: float) -> "Expansion":
        return Expansion(
            self.curvature + share * (other.curvature - self.curvature),
            self.linear + share * (other.linear - self.linear),
        )


def expand(model: Model, x: Reals, bend: float = 1.0) -> Expansion:
    """The best quadratic over the draws `x`, with its curvature multiplied by `bend`.

    At one point it is Taylor's. Over draws from the proposal it is a step of Gaussian variational inference, which
    allows for skew (Opper and Archambeau 2009).
    """
    curvature = bend * model.curvature(x)
    linear = (model.gradient(x) + curvature @ (x - model.mean)).sum(axis=1) / x.shape[1]
    return Expansion(model.basis.T @ curvature @ model.basis, linear @ model.basis)


def expand_at_mode(model: Model, log_sds: Reals) -> Expansion:
    """Newton's method with step halving, to within about a posterior standard deviation of the mode."""
    precision = model.prior_precision(log_sds)
    prior = np.diag(precision)
    u, x = np.zeros(model.dimension), model.mean
    height = model.log_likelihood(x)[0]
    for _ in range(100):
        expansion = expand(model, x)
        hessian = expansion.curvature + prior
        step = scipy.linalg.lapack.dposv(hessian, expansion.linear)[1] - u
        if not step @ hessian @ step > 1:
            break
        for _ in range(50):
            trial = u + step
            x = model.mean + model.basis @ trial[:, None]
            reached = model.log_likelihood(x)[0] - precision @ trial**2 / 2
            if reached > height:
                break
            step /= 2
        else:
            break
        u, height = trial, reached
    return expansion
