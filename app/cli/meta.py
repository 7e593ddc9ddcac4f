"""`equipoise meta`: a meta-analysis of several treatments."""

import argparse

from app.cli.evidence import Row, add_synthesis, synthesize
from app.stats.synthesis.network import Network
from app.stats.synthesis.survival import Survival


def configure(parser: argparse.ArgumentParser) -> None:
    methods = parser.add_subparsers(title="methods", metavar="METHOD", required=True)
    shared: dict[str, Row] = {"better": {"choices": ("lower", "higher")}, "control": {}, "effect_sd": {"type": float}}
    own = methods.add_parser("network", help="A network meta-analysis, from a row for each arm of each study")
    add_synthesis(own, Network, **shared)
    own = methods.add_parser("survival", help="Of times to an event, from a row for each study, arm and year")
    combination = {"nargs": 3, "metavar": ("BOTH", "FIRST", "SECOND")}
    add_synthesis(own, Survival, **shared, combination=combination, proportional={"action": "store_true"})


def run(arguments: argparse.Namespace) -> int:
    return synthesize(arguments)
