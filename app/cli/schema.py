"""`equipoise schema`: the JSON Schema of a document, for editors and other programs."""

import argparse

from pydantic import BaseModel

from app.cli.display import print_json
from app.design import Design
from app.edc.mapping import Mapping
from app.edc.redcap.settings import Settings
from app.simulation.scenarios import Scenarios

DOCUMENTS: dict[str, type[BaseModel]] = {
    "design": Design,
    "scenarios": Scenarios,
    "mapping": Mapping,
    "redcap": Settings,
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("document", nargs="?", default="design", choices=DOCUMENTS, help="default: %(default)s")


def run(arguments: argparse.Namespace) -> int:
    schema = DOCUMENTS[arguments.document].model_json_schema()
    print_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema})
    return 0
