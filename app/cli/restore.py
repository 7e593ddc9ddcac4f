"""`equipoise restore`: fill an empty store from a backup, and verify it. Exits with 1 if anything is wrong or lost."""

import argparse
from pathlib import Path

from sqlalchemy import select

from app.cli import migrate
from app.cli.operator import opened
from app.conduct import backups, checkpoints, verification
from app.conduct.tables import trials
from app.errors import InputError, Problem
from app.infra.keys import KEY_FILE, ServerKey, create_key, read_key
from app.infra.settings import read_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the backup")
    migrate.configure(parser)
    parser.add_argument("--key-file", type=Path, help=f"the old store's {KEY_FILE}, unless EQUIPOISE_SECRET_KEY is set")
    evidence = parser.add_mutually_exclusive_group(required=True)
    evidence.add_argument("--checkpoints", type=Path, help="the latest checkpoints, to find what the backup lacks")
    evidence.add_argument("--no-checkpoints", action="store_true", help="restore without knowing what was lost")


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(data_dir=arguments.data_dir)
    kept = checkpoints.read(arguments.checkpoints) if arguments.checkpoints else []
    text = arguments.key_file and arguments.key_file.read_text(errors="replace").strip()
    has_key = settings.secret_key or (settings.data_dir / KEY_FILE).exists()
    if not (has_key or text):
        raise InputError(Problem("give the key of the store that was backed up", "--key-file"))
    key = read_key(settings) if has_key else ServerKey(text)
    if text and ServerKey(text).public != key.public:
        raise InputError(Problem("the store has another key already", "--key-file"))
    rows = backups.restore(settings, key, arguments.file)
    create_key(settings, text)
    with opened(arguments) as service:
        with service.database.read() as connection:
            names = connection.scalars(select(trials.c.id).order_by("id")).all()
        findings = [f"Trial {name}: {each.detail}" for name in names for each in verification.verify(service, name)[1]]
        findings += checkpoints.check(service, kept)
    print(f"{rows} rows are restored.")
    print(*findings or [f"Every trial verifies{', and no checkpoint is ahead of the backup' * bool(kept)}."], sep="\n")
    return 1 if findings else 0
