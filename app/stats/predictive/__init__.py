"""Predictive probabilities: whether a final test will succeed, given what is known now."""
