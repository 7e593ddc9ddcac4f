"""`equipoise backup`: write the whole database to one sealed file, while the service runs."""

import argparse

from app.cli import migrate
from app.cli.files import target
from app.cli.operator import opened
from app.conduct.backups import back_up


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=target, metavar="FILE", help="the file to create")
    migrate.configure(parser)


def run(arguments: argparse.Namespace) -> int:
    with opened(arguments) as service:
        rows = back_up(service.database, service.key, arguments.file)
    print(f"{rows} rows are in {arguments.file}. Only the server's key opens it: keep a copy of the key elsewhere.")
    return 0
