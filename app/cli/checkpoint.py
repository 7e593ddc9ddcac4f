"""`equipoise checkpoint`: add signed checkpoints to a file, or check against them. Exits with 1 if a check fails."""

import argparse
from pathlib import Path

from app.cli import migrate
from app.cli.operator import opened
from app.conduct import checkpoints
from app.conduct.exports import open_export
from app.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a checkpoint a line")
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--check", action="store_true", help="compare the database with the file, and add nothing")
    task.add_argument("--export", type=Path, help="compare this export with the file, with no server")
    migrate.configure(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.export:
        kept, findings = _check_export(arguments.export, arguments.file)
    else:
        with opened(arguments) as service:
            if not arguments.check:
                if arguments.file.is_file() and arguments.file.stat().st_size:
                    checkpoints.read(arguments.file)  # A backup named by mistake would be spoilt by an added line.
                checkpoints.append(service, arguments.file, {})
                print(f"{arguments.file} has new checkpoints, signed by the key {service.key.public}.")
                return 0
            kept = checkpoints.read(arguments.file)
            findings = checkpoints.check(service, kept)
    keys = " and then ".join(dict.fromkeys(each.key for each in kept))
    print(*findings or [f"It agrees with every checkpoint, {len(kept)} in all, signed by the key {keys}."], sep="\n")
    return 1 if findings else 0


def _check_export(path: Path, file: Path) -> tuple[list[checkpoints.Checkpoint], list[str]]:
    with open_export(path) as export:
        trial = next(export.records("trials"), {}).get("id")
        if not (kept := [each for each in checkpoints.read(file) if each.trial == trial]):
            raise InputError(f"{file} holds no checkpoint of the trial {trial}")
        allocations = sum(1 for _ in export.records("allocations"))
        return kept, list(checkpoints.compare(kept, {each.key for each in kept}, export.records("audit"), allocations))
