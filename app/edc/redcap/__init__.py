"""The connection to a REDCap project: pulling outcomes, randomizing, and writing allocations back."""
