"""What the commands for priors and meta-analyses share."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from app.cli.display import print_json, print_table
from app.cli.files import read_data
from app.design.reading import validate
from app.edc.studies import read_studies

Row = dict[str, Any]

_TITLES = {
    "summary": "The prior",
    "quantiles": "Quantiles",
    "model": "The model",
    "probabilities": "Probabilities",
    "estimates": "Estimates, with 95% credible intervals",
    "studies": "Each study, given all of them",
    "effects": "Effects, with 95% credible intervals",
    "risks": "Risk by the end of each year",
    "best": "The probability of being best",
    "prediction": "The data, as the prior predicted them",
}


def add_settings(parser: argparse.ArgumentParser, settings: type[BaseModel], **options: Row) -> None:
    """An option for each of those fields, with the field's description as its help."""
    for name, own in options.items():
        field = settings.model_fields[name]
        default = "" if field.is_required() or not field.default else f" Default: {field.default}."
        described: Row = {"default": None, "help": (field.description or "") + default, "required": field.is_required()}
        parser.add_argument(f"--{name.replace('_', '-')}", **described | own)


def add_synthesis(parser: argparse.ArgumentParser, settings: type[BaseModel], **options: Row) -> None:
    number, whole = {"type": float}, {"type": int}
    parser.add_argument("studies", type=Path, metavar="STUDIES", help="a table, as CSV or Excel")
    add_settings(parser, settings, **options, heterogeneity=number, components=whole, precision=number, seed=whole)
    add_output(parser, settings)


def add_output(parser: argparse.ArgumentParser, settings: type[BaseModel]) -> None:
    add_settings(parser, settings, weight={"type": float}, power={"type": float})
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(settings=settings)


def stated(arguments: argparse.Namespace, settings: type[BaseModel]) -> Row:
    return {name: value for name in settings.model_fields if (value := getattr(arguments, name, None)) is not None}


def synthesize(arguments: argparse.Namespace) -> int:

    settings = arguments.settings

    def read(file: Any) -> Any:
        found = read_studies(file, get_args(settings.model_fields["studies"].annotation)[0].model_fields)
        for note in found.notes:
            print(f"Note: {note}.", file=sys.stderr)
        with found.placed("studies"):
            synthesis = validate(settings, stated(arguments, settings) | {"studies": found.rows})
            synthesis.check()
        return synthesis

    return present(read_data(arguments.studies, read).run(), arguments.json)


def present(results: Row, as_json: bool) -> int:
    if as_json:
        print_json(results)
    else:
        for name, title in _TITLES.items():
            rows = [results[name]] if isinstance(results.get(name), dict) else results.get(name, [])
            print_table(title, [{key: value for key, value in row.items() if key != "errors"} for row in rows])
        if "prior" in results:
            print(f"\nFor a design\n  {json.dumps(results['prior'])}")
        for name in ("arm_priors", "effect_priors"):
            rows = results.get(name, [])
            print_table(
                f"{name.replace('_', ' ').capitalize()} for a new study",
                [{"arm": row["arm"]} | row["summary"] for row in rows],
            )
            print(
                *[f"\nFor a design\n  {name}:"] * bool(rows),
                *(f"    {json.dumps(row['arm'])}: {json.dumps(row['prior'])}" for row in rows),
                sep="\n",
                end="\n" * bool(rows),
            )
    if failure := results.get("failure"):
        print(f"These numbers cannot be trusted: {failure}", file=sys.stderr)
    return 1 if failure else 0
