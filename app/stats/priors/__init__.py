"""Priors as a design writes them, how they are built from evidence, and what they are worth."""
