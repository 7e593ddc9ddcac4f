"""Exact single-arm designs in stages, and the searches for them. r/n means: fail with at most r responses in n."""
