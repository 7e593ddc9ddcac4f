"""`equipoise compare`: several designs on the same participants."""

import argparse
from dataclasses import replace
from pathlib import Path

from app.cli.display import print_json, print_table
from app.cli.simulating import add_options, crossed, headline, read_plan, run_plan


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("designs", type=Path, nargs="+", metavar="DESIGN", help="designs with the same arms")
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    plans = {str(path): read_plan(path, arguments) for path in arguments.designs}
    largest = max(plan.design.max_participants for plan in plans.values())
    results = [
        {"design": name} | run_plan(replace(plan, scenarios=plan.scenarios.drifting_over(largest)), arguments.jobs)
        for name, plan in plans.items()
    ]
    if arguments.json:
        print_json({"designs": results})
        return 0
    print(f"{arguments.trials:,} trials a scenario, seed {arguments.seed}")
    rows = [row | {"design": result["design"]} for result in results for row in headline(result)]
    print_table("The whole trial, ± Monte Carlo standard error", crossed(rows, ("scenario", "measure"), "design"))
    return 0
