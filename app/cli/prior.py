"""`equipoise prior`: a prior from an expert's quantiles, from another trial, or from a table of studies."""

import argparse
from pathlib import Path
from typing import Any, get_args

from app.cli.evidence import add_output, add_settings, add_synthesis, present, stated, synthesize
from app.cli.files import read_file
from app.design.reading import read, validate
from app.errors import InputError
from app.stats.part import listed
from app.stats.priors.building import Elicitation, Update
from app.stats.synthesis.predictive import Predictive
from app.stats.synthesis.studies import Totals


def configure(parser: argparse.ArgumentParser) -> None:
    methods, number = parser.add_subparsers(title="methods", metavar="METHOD", required=True), {"type": float}
    own = methods.add_parser("elicit", help="From an expert's quantiles")
    families = get_args(Elicitation.model_fields["family"].annotation)
    pairs = {"type": _quantile, "nargs": "+", "metavar": "P=VALUE"}
    add_settings(own, Elicitation, family={"choices": families}, quantiles=pairs, sd=number)
    add_output(own, Elicitation)
    own.set_defaults(method=_elicit)

    own = methods.add_parser(
        "borrow", help="From another prior or another trial's posterior; also says what it is worth"
    )
    own.add_argument(
        "source", type=Path, metavar="PRIOR", help="a prior, or the JSON that `prior` or `analyse` printed"
    )
    own.add_argument("--arm", help="whose prior or posterior, if the file has several")
    own.add_argument("--model", help="which model's, if an analysis has several")
    totals = {name: {"type": int if name in ("participants", "events") else float} for name in Totals.model_fields}
    add_settings(own, Totals, **totals)
    add_output(own, Update)
    own.set_defaults(method=_borrow)

    own = methods.add_parser("map", help="The meta-analytic-predictive prior of a table of studies")
    add_synthesis(own, Predictive, arm={}, mean=number, sd=number)
    own.set_defaults(method=synthesize)


def run(arguments: argparse.Namespace) -> int:
    return int(arguments.method(arguments))


def _quantile(text: str) -> list[float]:
    try:
        probability, value = map(float, text.split("="))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a probability and a value, as in 0.5=0.3, not {text!r}") from None
    return [probability, value]


def _elicit(arguments: argparse.Namespace) -> int:
    return present(validate(Elicitation, stated(arguments, Elicitation)).run(), arguments.json)


def _borrow(arguments: argparse.Namespace) -> int:
    prior = read_file(
        arguments.source, lambda text: read(text, lambda raw: _chosen(raw, arguments.arm, arguments.model))
    )
    settings = stated(arguments, Update) | {"prior": prior, "data": stated(arguments, Totals) or None}
    return present(validate(Update, settings).run(), arguments.json)


def _chosen(raw: Any, arm: str | None, model: str | None) -> Any:
    if not isinstance(raw, dict):
        return raw
    table = next((raw[name] for name in ("posteriors", "arm_priors", "effect_priors") if name in raw), None)
    if not isinstance(table, list):
        return raw.get("prior", raw)
    rows = [row for row in table if isinstance(row, dict)]
    found = [row for row in rows if arm in (None, row.get("arm")) and model in (None, row.get("model"))]
    if len(found) != 1:
        options = (" ".join(f"--{name} {row[name]}" for name in ("model", "arm") if name in row) for row in rows)
        raise InputError(f"choose one of {listed(options, 'or')}" if rows else "no arm has a conjugate posterior")
    return found[0].get("prior")
