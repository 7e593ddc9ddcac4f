"""`equipoise migrate`: bring the database's tables up to date."""

import argparse
from pathlib import Path

from app.infra.schema import migrate
from app.infra.settings import read_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data-dir", type=Path, help="the embedded store's folder (default: equipoise-data)")


def run(arguments: argparse.Namespace) -> int:
    migrate(read_settings(data_dir=arguments.data_dir))
    print("The tables are up to date.")
    return 0
