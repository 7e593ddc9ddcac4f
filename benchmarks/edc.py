"""Importing large files through the API and a real worker, while a site randomizes. Needs Linux.

python -m benchmarks.edc [FORMAT ...] [--values N ...] [--database sqlite|postgresql] [--reading]
"""

import argparse
import random
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count, product
from multiprocessing import get_context
from pathlib import Path

from app.design import parse_design
from app.edc import values as derived
from app.edc.loading import load
from app.edc.mapping_checks import parse_mapping
from benchmarks.service import bench_on
from tests.api.client import design, expect
from tests.edc import formats
from tests.edc.files import BINARY, NUMBER, send, tally

ENDPOINTS = {"death": BINARY} | {f"score{number}": NUMBER for number in range(1, 50)}
WRITERS = formats.FORMATS | {"long-csv": formats.long}


def content_of(name, values):
    chance, size = random.Random(values), values // len(ENDPOINTS)
    rows = [[f"F{at}", at % 2, *(round(chance.gauss(50, 20), 2) for _ in range(49))] for at in range(size)]
    return WRITERS[name](["id", *ENDPOINTS], rows)


def mapping_of(name):
    source = (lambda each: {"field": "value", "where": {"endpoint": each}}) if name == "long-csv" else str
    return {"format": 1, "participant": "id", "endpoints": {each: source(each) for each in ENDPOINTS}}


def peak_of(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1024


def write(path, name, values):
    path.write_bytes(content_of(name, values))


def read(path, name, values):
    """Up to the checked values. What follows is the same for every format."""
    checked, began = parse_design(design(endpoints=ENDPOINTS)), time.process_time()
    with path.open("rb") as file:
        fields = load(checked, file, parse_mapping(mapping_of(name), checked))
    found = derived.outcomes(checked, fields, derived.Calendar({}, None))
    cpu = time.process_time() - began
    assert sum(isinstance(each.value, int | float) for series in found.values() for each in series.values()) == values
    print(
        f"{name:13}{values:>8,} values: {values / cpu:7,.0f} a CPU second, peak {peak_of('self'):3.0f} MB", flush=True
    )


def measure_reading(name, values):
    """Each step has a process of its own, with the service's modules loaded, so that the peak is the reader's."""
    with tempfile.TemporaryDirectory() as folder:
        for step in (write, read):
            with ProcessPoolExecutor(1, get_context("fork")) as pool:
                pool.submit(step, Path(folder) / "file", name, values).result()


def measure(bench, name, values):
    looks = {"count": "participants", "every": 500_000}  # None falls due.
    trial = bench.trial(0, 0, endpoints=ENDPOINTS, looks=looks)
    bench.fill(trial, values // len(ENDPOINTS))
    content, mapping = content_of(name, values), mapping_of(name)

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
    peak = peak_of(bench.deployment.processes["worker"].pid)
    bench.deployment.kill("worker", "beat")
    assert tally(report) == (values, 0, 0, 0), tally(report)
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
    parser.add_argument("--reading", action="store_true", help="only read the files, with no service")
    arguments = parser.parse_args()
    for name, values in product(arguments.formats, arguments.values):
        if arguments.reading:
            measure_reading(name, values)
        else:
            with bench_on(arguments.database) as bench:
                measure(bench, name, values)


if __name__ == "__main__":
    main()
