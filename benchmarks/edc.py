"""Importing large files through the API and a real worker, while a site randomizes. Needs Linux.

python -m benchmarks.edc [FORMAT ...] [--values N ...] [--database sqlite|postgresql]
"""

import argparse
import random
import re
import time
from itertools import count
from pathlib import Path

from benchmarks.service import bench_on
from tests.api.client import expect
from tests.edc import formats
from tests.edc.files import BINARY, NUMBER, send, tally

ENDPOINTS = {"death": BINARY} | {f"score{number}": NUMBER for number in range(1, 50)}
WRITERS = formats.FORMATS | {"long-csv": formats.long}


def measure(bench, name, values):
    size, chance = values // len(ENDPOINTS), random.Random(values)
    trial = bench.trial(size, 0, endpoints=ENDPOINTS, looks={"count": "participants", "every": 500_000})
    rows = [[f"F{at}", at % 2, *(round(chance.gauss(50, 20), 2) for _ in range(49))] for at in range(size)]
    header = ["id", *ENDPOINTS]
    source = (lambda each: {"field": "value", "where": {"endpoint": each}}) if name == "long-csv" else str
    mapping = {"participant": "id", "endpoints": {each: source(each) for each in ENDPOINTS}}
    content = WRITERS[name](header, rows)

    bench.deployment.start("worker", "beat")  # A new one, so that its peak memory is this file's.
    warm_up = trial.request()
    while trial.read(f"/analyses/{warm_up}")["status"] in ("queued", "running"):
        time.sleep(0.2)
    began, before, waits = time.perf_counter(), bench.cpu("worker"), []
    report = expect(send(trial, content, mapping), 202)
    for number in count():
        asked = time.perf_counter()
        expect(trial.randomize(f"N{number}"), 201)
        waits.append(time.perf_counter() - asked)
        if (report := trial.read(f"/imports/{report['id']}"))["status"] not in ("queued", "running"):
            break
        time.sleep(0.25)
    wall, cpu = time.perf_counter() - began, bench.cpu("worker") - before
    status = Path(f"/proc/{bench.deployment.processes['worker'].pid}/status").read_text()
    bench.deployment.kill("worker", "beat")
    assert tally(report) == (values, 0, 0, 0), report
    peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
    print(
        f"{name:13}{values:>8,} values {len(content) / 1e6:5.1f} MB: {values / cpu:6,.0f} a CPU second, "
        f"{values / wall:6,.0f} a second, peak {peak:3.0f} MB; slowest of {len(waits)} allocations {max(waits):.2f} s",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=list(WRITERS), help=", ".join(WRITERS))
    parser.add_argument("--values", type=int, nargs="+", default=[100_000, 500_000], help="multiples of 50")
    parser.add_argument("--database", default="sqlite", choices=["sqlite", "postgresql"])
    arguments = parser.parse_args()
    for name in arguments.formats:
        with bench_on(arguments.database) as bench:
            for values in arguments.values:
                measure(bench, name, values)


if __name__ == "__main__":
    main()
