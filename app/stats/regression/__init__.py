"""Bayesian regression with normal coefficients: arrays in, weighted draws and diagnostics out.

A `Model` joins `terms` (the prior) to `likelihoods`, and a `Sampler` gives its posterior to a stated precision.
"""
