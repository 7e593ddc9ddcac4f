"""Kill, freeze and fill a deployment under 32 clients, and check that nothing is lost or doubled. Needs Linux.

python -m benchmarks.faults [embedded] [production] [--faults 200] [--seed N] [--minutes M] [--keep FOLDER]
"""

import argparse
import math
import secrets
import sys
import tempfile
import time
from pathlib import Path

from tests.faults import harness

DEPLOYMENTS = ["embedded", "production"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("deployments", nargs="*", default=DEPLOYMENTS, help=", ".join(DEPLOYMENTS))
    parser.add_argument("--faults", type=int, default=200, help="shared equally among the deployments")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32), help="of the faults' order and timing")
    parser.add_argument("--minutes", type=float, default=math.inf, help="after which a deployment gets no more")
    parser.add_argument("--keep", type=Path, help="a folder for the logs and the exports")
    arguments = parser.parse_args()
    if unknown := set(arguments.deployments) - set(DEPLOYMENTS):
        parser.error(f"there is no deployment {unknown.pop()!r}")
    sys.stdout.reconfigure(line_buffering=True)
    size = arguments.faults // len(arguments.deployments)
    for name in arguments.deployments:
        print(f"{name}: {size} faults, seed {arguments.seed}")
        with tempfile.TemporaryDirectory() as scratch:
            folder, began = Path(arguments.keep or scratch, name), time.monotonic()
            folder.mkdir(parents=True)
            options = {"size": size, "seed": arguments.seed, "seconds": 60 * arguments.minutes, "tell": print}
            found = harness.run(folder, production=name == "production", **options)
        print(f"{name}: nothing was lost or doubled, in {time.monotonic() - began:.0f} s")
        print(*(f"  {what}: {count:,}" for what, count in sorted(found.items())), sep="\n")


if __name__ == "__main__":
    main()
