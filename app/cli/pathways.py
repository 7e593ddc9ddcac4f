"""`equipoise pathways`: what a dose escalation does after each possible result of its next cohorts."""

import argparse
from pathlib import Path

from app.cli.display import print_json, print_table
from app.cli.files import read_file
from app.design import read_design
from app.engine.pathways import Course


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("design", type=Path, metavar="DESIGN", help="a design, in YAML or JSON")
    parser.add_argument("--history", default="", help='the cohorts so far, each as its level and results: "1NNN 2NTN"')
    parser.add_argument("--cohorts", type=int, default=2, help="how many cohorts to look ahead (default 2)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    course = Course.after_history(read_file(arguments.design, read_design), arguments.history)
    rows = course.pathways(arguments.cohorts)
    if arguments.json:
        print_json({"next": course.decision, "pathways": rows})
        return 0
    print(f"Next: {course.decision}.")
    if course.next_arm is not None:
        letters = "N neither, E efficacy, T toxicity, B both" if course.efficacy else "N no toxicity, T toxicity"
        print_table(f"Pathways ({letters})", rows, max((list(row) for row in rows), key=len))
    return 0
