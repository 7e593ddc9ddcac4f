"""`equipoise calibrate`: the threshold that gives a type I error, or the size that gives a power."""

import argparse
from functools import partial
from pathlib import Path

from app.cli.display import print_json, print_table
from app.cli.simulating import add_options, cell, print_headline, read_plan, run_plan
from app.simulation.calibration import calibrate_size, calibrate_threshold


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("design", type=Path, metavar="DESIGN", help="a design, in YAML or JSON")
    add_options(parser)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--type-i-error", type=float, metavar="P", help="find a rule's threshold")
    target.add_argument("--power", type=float, metavar="P", help="find max_participants")
    parser.add_argument("--rule", help="whose threshold (default: the rule that declares success)")
    parser.add_argument("--scenario", help="in which to meet the target (default: the worst of those written)")


def run(arguments: argparse.Namespace) -> int:
    """Exits with 1 if fresh seeds do not confirm the answer."""
    plan, simulate = read_plan(arguments.design, arguments), partial(run_plan, jobs=arguments.jobs)
    if arguments.power is None:
        found = calibrate_threshold(plan, simulate, arguments.type_i_error, arguments.rule, arguments.scenario)
    else:
        found = calibrate_size(plan, simulate, arguments.power, arguments.scenario)
    confirmation = found["confirmation"]
    if arguments.json:
        print_json(found)
    else:
        print_headline(found["simulation"])
        print_table("The search", sorted(found["search"], key=lambda step: step["setting"]))
        verdict = "meets" if confirmation["confirmed"] else "does NOT meet"
        print(f"\nSet {found['field']} to: {found['value']}")
        print(
            f"On fresh seeds {confirmation['scenario']} gave {cell(confirmation)}, which {verdict} {found['target']:g}"
            " within Monte Carlo error."
        )
    return int(not confirmation["confirmed"])
