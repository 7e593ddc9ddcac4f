"""`equipoise init`: create the store and its first administrator."""

import argparse
import json

from app.cli import migrate as migrate_command
from app.conduct.grants import create_administrator
from app.errors import InputError, Problem
from app.infra.database import Database
from app.infra.keys import create_key
from app.infra.schema import migrate
from app.infra.settings import Settings, read_settings


def configure(parser: argparse.ArgumentParser) -> None:
    migrate_command.configure(parser)
    parser.add_argument("--admin", required=True, metavar="NAME", help="the administrator's name, for the audit log")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    token = initialise(read_settings(data_dir=arguments.data_dir), admin=arguments.admin)
    print(json.dumps({"token": token}) if arguments.json else f"The administrator's token, shown this once:\n{token}")
    return 0


def initialise(settings: Settings, *, admin: str) -> str:
    """Returns the administrator's token."""
    name = checked_name(admin, "--admin")
    migrate(settings)
    database = Database(settings.database)
    try:
        token = create_administrator(database, name=name)
    finally:
        database.engine.dispose()
    create_key(settings)  # Only now: a store that has lost its key must not be given another.
    return token


def checked_name(name: str, option: str) -> str:
    if not name.strip() or not name.isprintable():
        raise InputError(Problem("give a name, on one line", option))
    return name.strip()
