"""`equipoise boundaries`: the counts at which a binary design's rules act."""

import argparse
from pathlib import Path

from app.cli.display import print_json, print_table
from app.cli.files import read_file
from app.design import read_design
from app.simulation.boundaries import boundaries


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("design", type=Path, metavar="DESIGN", help="a design, in YAML or JSON")
    parser.add_argument("--arm", help="whose decisions (default: the first that is not the control)")
    parser.add_argument("--at", type=int, nargs="+", default=(), metavar="N", help="outcomes at each look")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    design = read_file(arguments.design, read_design)
    rows = boundaries(design, arguments.arm, arguments.at)
    if arguments.json:
        print_json({"design_hash": design.hash, "boundaries": rows})
    else:
        print(f"{design.title}\nAt counts that are not listed, no rule acts on the arm.")
        print_table("Boundaries", rows)
    return 0
