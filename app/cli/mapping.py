"""`equipoise mapping`: draft a mapping from a REDCap data dictionary or a data file."""

import argparse
from pathlib import Path

from app.cli.files import read_data, read_file
from app.design import read_design
from app.edc.drafting import draft
from app.edc.readers import read_table
from app.edc.table import Wanted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("design", type=Path, metavar="DESIGN", help="a design, in YAML or JSON")
    parser.add_argument("file", type=Path, metavar="FILE", help="a REDCap data dictionary, or a data file")
    parser.add_argument(
        "--field",
        type=_pair,
        action="append",
        default=[],
        metavar="NAME=FIELD",
        help="the field for participant, arm, a factor or an endpoint, where their names differ",
    )


def run(arguments: argparse.Namespace) -> int:
    design = read_file(arguments.design, read_design)
    table = read_data(arguments.file, lambda file: read_table(file, Wanted()))
    print(draft(design, table, dict(arguments.field)))
    return 0


def _pair(text: str) -> tuple[str, str]:
    name, _, field = text.partition("=")
    if not (name and field):
        raise argparse.ArgumentTypeError(f"expected a pair such as death=dth28, not {text!r}")
    return name, field
