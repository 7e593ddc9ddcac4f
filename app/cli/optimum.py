"""`equipoise optimum`: set a two-armed design beside the optimal bandit and perfect information."""

import argparse
from pathlib import Path
from typing import Annotated

from pydantic import Field

from app.cli.display import print_json, print_table
from app.cli.files import read_file
from app.design import read_design
from app.design.reading import validate
from app.simulation.optimum import closeness
from app.simulation.plan import MAX_SEED
from app.stats.allocation.bandit import Shape
from app.stats.part import Count, Part


class Request(Part):
    priors: tuple[Shape, Shape, Shape, Shape]
    horizon: Count | None
    trials: Count
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)]


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("design", type=Path, metavar="DESIGN", help="a design with two arms and a binary endpoint")
    add("--horizon", type=int, help="all patients to be treated; by default, the trial's own")
    add("--priors", type=float, nargs=4, default=[1, 1, 1, 1], metavar="N", help="each arm's good and bad outcomes")
    add("--per-day", type=float, default=1, help="the rate of accrual (default 1)")
    add("--trials", type=int, default=10_000, help="how many to simulate (default 10,000)")
    add("--seed", type=int, default=1)
    add("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    design = read_file(arguments.design, read_design)
    request = validate(Request, {name: getattr(arguments, name) for name in Request.model_fields})
    priors, horizon = (request.priors[:2], request.priors[2:]), request.horizon or design.max_participants
    rows = closeness(design, priors, horizon, arguments.per_day, request.trials, request.seed)
    evpi = rows[0]["patients_lost"]
    if arguments.json:
        print_json({"horizon": horizon, "evpi": evpi, "policies": rows})
    else:
        print(f"{design.title}\n  Perfect information is worth {evpi:.4g} good outcomes among {horizon:,} patients.")
        print_table("Expected rate of good outcomes", rows)
    return 0
