"""`equipoise redcap`: connect a trial to a REDCap project, or see how its pulls are going."""

import argparse
import getpass
import os
from pathlib import Path
from typing import Any

from app.cli import client
from app.cli.display import print_json, print_table
from app.cli.files import read_file
from app.cli.upload import print_findings
from app.design.reading import read
from app.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    client.configure(parser)
    parser.add_argument(
        "--connect", type=Path, metavar="SETTINGS", help="REDCap's token is taken from REDCAP_TOKEN, or asked for"
    )
    parser.add_argument("--json", action="store_true", help="print the connection's settings and whole reports as JSON")


def run(arguments: argparse.Namespace) -> int:
    with client.connected(arguments) as api:
        if not arguments.connect:
            (print_json if arguments.json else _present)(api.get("redcap"))
            return 0

        def connect(raw: Any) -> Any:
            if not isinstance(raw, dict):
                raise InputError("expected keys with values")
            token = os.environ.get("REDCAP_TOKEN") or getpass.getpass("REDCap's API token: ")
            return api.submit("redcap", raw | {"token": token})

        path = read_file(arguments.connect, lambda text: read(text, connect))["trigger"]
    print(f"The connection is saved. `equipoise redcap {arguments.trial}` will show whether its first pull worked.")
    print("Give REDCap this address as its Data Entry Trigger. It is shown only now.")
    print(arguments.url.rstrip("/") + path)
    return 0


def _present(connection: dict[str, Any]) -> None:
    print(f"{connection['settings']['url']}, last read: {connection['pulled_at'] or 'never'}")
    if connection["error"]:
        print(f"  The latest pull failed: {connection['error']}")
    if pull := connection["last_pull"]:
        print(f"\nThe latest pull that found records, at {pull['at']}")
        print(f"  {pull['randomized']:,} randomized, {pull['written']:,} written back, {pull['unwritten']:,} not.")
        print_findings(pull)
        print_table("Problems", pull["problems"])
