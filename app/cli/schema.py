"""`equipoise schema`: the JSON Schema of a design, for editors and other programs."""

import argparse

from app.cli.display import print_json
from app.design import Design


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(arguments: argparse.Namespace) -> int:
    print_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **Design.model_json_schema()})
    return 0
