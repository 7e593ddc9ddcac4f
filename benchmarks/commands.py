"""Each command as a user runs it, on a small and a large input, beside the start-up that none can avoid.

`python -m benchmarks.commands`
"""

import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.priors import studies

EXAMPLES = Path(__file__).parents[1] / "examples"
FLOOR = ["-c", "import numpy, scipy.special, pydantic"]


def seconds(*arguments: object) -> float:
    """CPU time of Python with these arguments."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def design(name: str) -> Path:
    return EXAMPLES / name / "design.yaml"


def both(name: str) -> tuple[Path, Path]:
    return design(name), EXAMPLES / name / "scenarios.yaml"


def participants(folder: Path, count: int) -> Path:
    rng, path = np.random.default_rng(count), folder / f"{count}.csv"
    rows = zip(rng.choice(list("ABCD"), count), rng.binomial(1, 0.25, count), strict=True)
    path.write_text("participant,arm,failure\n" + "".join(f"P{n},{arm},{y}\n" for n, (arm, y) in enumerate(rows)))
    return path


def table_of(folder: Path, count: int) -> Path:
    rows, path = studies("binary", count, np.random.default_rng(count)), folder / f"studies-{count}.csv"
    path.write_text("\n".join(",".join(map(str, line)) for line in (rows[0], *(row.values() for row in rows))))
    return path


def cases(folder: Path) -> Iterator[tuple[str, list[object]]]:
    one = ("--jobs", 1)
    yield "--help", ["--help"]
    for name in ("continuous", "remap-cap"):
        yield f"check, {name}", ["check", design(name)]
    for count in (500, 100_000):
        analyse: list[object] = ["analyse", design("best-of-four"), participants(folder, count)]
        yield f"analyse, {count:,} participants", analyse
        yield "the same, with a closed report as PDF", [*analyse, "--report", folder / "report.pdf"]
    for trials in (100, 10_000):
        yield (
            f"simulate, best-of-four, {trials:,} trials",
            ["simulate", *both("best-of-four"), "--trials", trials, *one],
        )
    yield "simulate, continuous, 1,000 trials", ["simulate", *both("continuous"), "--trials", 1000, *one]
    calibrate = ("--type-i-error", 0.05, "--trials", 2000, *one)
    yield "calibrate, best-of-four, 2,000 trials", ["calibrate", *both("best-of-four"), *calibrate]
    yield "boundaries, predictive-futility", ["boundaries", design("predictive-futility")]
    yield "pathways, crm", ["pathways", design("crm")]
    yield "compare, two designs, 1,000 trials", ["compare", design("crm"), *both("boin"), "--trials", 1000, *one]
    yield "optimum, bandit, 1,000 trials", ["optimum", design("bandit"), "--trials", 1000]
    for low, high in ((0.1, 0.3), (0.3, 0.4)):
        yield f"single-arm, {low} against {high}", ["single-arm", "--p0", low, "--p1", high, "--max-n", 300]
    yield "prior elicit", ["prior", "elicit", "--family", "beta", "--quantiles", "0.1=0.15", "0.9=0.4"]
    for count in (10, 100):
        yield f"prior map, {count} studies", ["prior", "map", table_of(folder, count)]
    yield "meta survival, 5 studies", ["meta", "survival", EXAMPLES / "pravigard" / "studies.csv"]
    yield "mapping, 100,000 participants", ["mapping", design("best-of-four"), participants(folder, 100_000)]
    yield "schema", ["schema"]
    yield "init", ["init", "--data-dir", folder / "store", "--admin", "Benchmark"]


if __name__ == "__main__":
    floor = min(seconds(*FLOOR) for _ in range(3))
    print(f"| Starting Python with NumPy, SciPy and pydantic | {floor:.2f} | 1 |")
    with TemporaryDirectory() as temporary:
        for label, words in cases(Path(temporary)):
            spent = seconds("-m", "app", *words)
            print(f"| {label} | {spent:.2f} | {spent / floor:.1f} |", flush=True)
