"""The `equipoise` command. Only the chosen command's module is imported, so that help is instant."""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from app.errors import InputError
from app.infra.memory import uncollected

# Each command is the module `app.cli.<name>`, with `configure(parser)` and `run(arguments) -> exit code`.
COMMANDS = {
    "demo": "Start the service and play an example trial through it",
    "check": "Check a design and describe it in plain words",
    "schema": "Print the JSON Schema of a design, scenarios, a mapping or a REDCap connection",
    "analyse": "Analyse a file with a row per participant",
    "mapping": "Draft a mapping from a REDCap data dictionary or a data file",
    "upload": "Send a file of outcomes to a running service",
    "redcap": "Connect a trial to a REDCap project, or show its latest pull",
    "simulate": "Find a design's operating characteristics",
    "compare": "Simulate several designs on the same participants",
    "calibrate": "Find the threshold for a type I error, or the size for a power",
    "boundaries": "Tabulate the counts at which a binary design's rules act",
    "pathways": "Tabulate what a dose escalation does after each result of its next cohorts",
    "single-arm": "Find the boundaries of a single-arm design in stages, and write it",
    "optimum": "Set a two-armed design beside the best that is possible for its patients",
    "prior": "Build a prior from quantiles, another trial or a table of studies",
    "meta": "Run a network or time-to-event meta-analysis",
    "init": "Create the store and the first administrator",
    "migrate": "Bring the database's tables up to date",
    "serve": "Run the API, a worker and the scheduler",
    "access": "Approve a role as the operator, or replace the administrator's token",
    "key": "Replace the server's key, or print the token for metrics",
    "backup": "Write the database to one sealed file",
    "restore": "Fill an empty store from a backup, and verify it",
    "checkpoint": "Sign where the audit logs stand, or check against earlier checkpoints",
    "verify": "Replay an exported trial, with no server",
}


def script() -> int:
    """The process's entry. What it imports stays until it ends, so the garbage collector need never look there."""
    with uncollected():
        arguments = _parse(sys.argv[1:])
        gc.freeze()
    return _run(arguments)


def main(words: Sequence[str]) -> int:
    return _run(_parse(list(words)))


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="equipoise", description="Simulate and run Bayesian adaptive trials.")
    parser.add_argument("--version", action="version", version=_version() if "--version" in words else "")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary}.")
        if words[:1] == [name]:
            module = import_module(f"app.cli.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(words)


def _run(arguments: argparse.Namespace) -> int:
    try:
        return int(arguments.run(arguments))
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except OSError as error:
        print(f"{error.filename}: {error.strerror}" if error.filename else error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _version() -> str:
    return f"equipoise {import_module('importlib.metadata').version('equipoise')}"
