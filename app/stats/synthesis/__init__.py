"""Evidence across studies, by the regression engine: predictive priors, networks, and times to an event."""
