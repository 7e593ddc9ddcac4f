"""The first revision, one module a feature. Each has `create`, and names its append-only tables."""
