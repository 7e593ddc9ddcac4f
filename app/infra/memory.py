"""Keeping Python's search for reference cycles out of work that makes many objects and no cycle."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """Searching a large trial's rows again and again as they pile up takes longer than reading them."""
    if not gc.isenabled():  # Whoever turned it off, in this thread or another, turns it on again.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
