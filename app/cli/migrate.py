"""`equipoise migrate`: bring the database's tables up to date."""

import argparse
from pathlib import Path

from app.errors import InputError
from app.infra.schema import migrate
from app.infra.settings import read_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data-dir", type=Path, help="the embedded store's folder (default: equipoise-data)")


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(data_dir=arguments.data_dir)
    if not (settings.database_url or settings.database_file.exists()):
        raise InputError(f"{settings.data_dir} holds no store: give its folder as --data-dir, or run `equipoise init`")
    migrate(settings)
    print("The tables are up to date.")
    return 0
