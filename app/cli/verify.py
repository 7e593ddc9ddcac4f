"""`equipoise verify`: check an exported trial and replay it. Exits with 1 if anything is wrong."""

import argparse
import json
from dataclasses import asdict
from itertools import islice
from pathlib import Path

from app.conduct.records import exported_records
from app.conduct.replay import replay
from app.conduct.verification import MAX_FINDINGS, check_history


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("export", type=Path, help="the file from GET /api/v1/trials/TRIAL/export")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    with exported_records(arguments.export) as records:
        findings = check_history(records) or list(islice(replay(records), MAX_FINDINGS))
        trial, runs = next(records("trials"), {}), sum(1 for _ in records("runs"))
    if arguments.json:
        found = {"intact": not findings, "entries": trial.get("counter"), "head": trial.get("head")}
        print(json.dumps(found | {"findings": list(map(asdict, findings))}))
    elif findings:
        print(*(finding.detail for finding in findings), sep="\n")
    else:
        print(
            f"The {trial['mode']} trial {trial['id']} is intact: {trial['counter']} entries, ending in {trial['head']}."
        )
        print(f"{trial['allocations']} allocations and {runs} analysis runs replay.")
    return 1 if findings else 0
