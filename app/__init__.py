"""Equipoise: Bayesian adaptive clinical trials, simulated and run live by one engine."""
