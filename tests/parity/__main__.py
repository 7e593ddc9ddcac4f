"""Whole trials through the live API: `python -m tests.parity [EXAMPLE...]`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from app.simulation.runner import MAX_LOOKS
from tests.parity.play import EXAMPLES, check_parity

examples = {example.name: example for example in EXAMPLES}
for name in sys.argv[1:] or examples:
    with TemporaryDirectory() as folder:
        print(f"{name}: the same at all {check_parity(examples[name], Path(folder), MAX_LOOKS)} looks", flush=True)
