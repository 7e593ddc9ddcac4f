"""`equipoise single-arm`: find the boundaries of a single-arm design, and write its document."""

import argparse
from pathlib import Path
from typing import get_args

from ruamel.yaml import YAML

from app.cli.display import print_json, print_table
from app.design import parse_design
from app.design.reading import validate
from app.design.single_arm import document
from app.errors import InputError, Problem
from app.stats.multistage.search import Kind, Search


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--kind", choices=get_args(Kind), help="by default simon; ensign has three stages and a first bound of 0")
    add("--p0", type=float, required=True, help="the rate of response that is of no interest")
    add("--p1", type=float, required=True, help="the rate that is hoped for")
    add("--alpha", type=float, help="the one-sided type I error (default 0.05)")
    add("--power", type=float, help="at p1 (default 0.8)")
    add("--max-n", type=int, help="the largest size to consider (default 100)")
    add("--width", type=int, help="flexible: how many sizes a stage may end at (default 8)")
    add("--p2", type=float, help="adaptive: a second, higher rate")
    add("--power2", type=float, help="adaptive: the power at p2 (default 0.9)")
    add("--write", type=Path, metavar="DESIGN", help="write the chosen design to this new file")
    add("--choose", default="optimal", help="optimal (the default), minimax, or a number of the table")
    add("--due-days", type=float, help="the days until a response is assessed, for the written design")
    add("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    given = {name: value for name in Search.model_fields if (value := getattr(arguments, name)) is not None}
    search = validate(Search, given)
    found = search.run()
    choices = {str(number): each for number, each in enumerate(found, 1)} | {"minimax": found[0], "optimal": found[-1]}
    if arguments.choose not in choices:
        raise InputError(Problem(f"expected optimal, minimax or a number from 1 to {len(found)}", "choose"))
    chosen = choices[arguments.choose].plan
    written = document(chosen, search.p0, arguments.due_days)
    parse_design(written)
    if arguments.write:
        yaml = YAML()
        yaml.default_flow_style, yaml.width = None, 1000
        with arguments.write.open("x", encoding="utf-8") as file:
            yaml.dump(written, file)
    if arguments.json:
        print_json({"designs": search.rows(found), "design": written})
        return 0
    print("r/n: the treatment fails with at most r responses among n. Sizes and early stops are under p0.")
    print_table("Admissible designs", search.rows(found))
    if found[-1].plan.size > search.max_n - 5:
        print("\nThe optimal design is near max-n. A larger max-n may find a better one.")
    if arguments.write:
        print(f"\nWrote {chosen} to {arguments.write}.")
    return 0
