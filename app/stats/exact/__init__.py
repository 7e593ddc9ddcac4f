"""Closed-form posteriors, and probabilities that compare them by quadrature."""
