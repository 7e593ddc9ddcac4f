"""`equipoise check`: check a design and describe it in plain words."""

import argparse
from pathlib import Path

from app.cli.display import print_json
from app.cli.files import read_file
from app.design import describe, read_design


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("design", type=Path, metavar="DESIGN", help="a design, in YAML or JSON")
    parser.add_argument("--json", action="store_true", help="print JSON, with every default of the design written out")


def run(arguments: argparse.Namespace) -> int:
    design = read_file(arguments.design, read_design)
    if arguments.json:
        print_json({"hash": design.hash, "description": describe(design), "design": design.document})
    else:
        print(f"{describe(design)}\n\nThe design passes its checks. Its hash is {design.hash}.")
    return 0
