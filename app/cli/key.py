"""`equipoise key`: replace the server's key, or print the token for metrics that follows from it."""

import argparse
import os
import secrets
from dataclasses import replace
from pathlib import Path

from app.cli import migrate
from app.cli.init import checked_name
from app.cli.operator import opened
from app.conduct import key_rotation, monitoring
from app.conduct.service import Service
from app.conduct.webhooks import signing_secret
from app.errors import InputError, Problem
from app.infra.keys import KEY_FILE, ServerKey, key_text

SHORTEST = 32


def configure(parser: argparse.ArgumentParser) -> None:
    tasks = parser.add_subparsers(dest="task", metavar="TASK", required=True)
    rotate = tasks.add_parser("rotate", help="put the store under a new key, while the service is stopped")
    rotate.add_argument("--by", required=True, metavar="NAME", help="your name, for the access log")
    rotate.add_argument(
        "--new-key-file", type=Path, help=f"the next EQUIPOISE_SECRET_KEY. A store with a {KEY_FILE} makes its own"
    )
    token = tasks.add_parser("metrics-token", help="print the token that reads /metrics and nothing else")
    for task in (rotate, token):
        migrate.configure(task)


def run(arguments: argparse.Namespace) -> int:
    with opened(arguments) as service:
        if arguments.task == "rotate":
            _rotate(service, checked_name(arguments.by, "--by"), arguments.new_key_file)
        else:
            print(monitoring.token(service))
    return 0


def _rotate(service: Service, operator: str, given: Path | None) -> None:
    settings, new = service.settings, given.read_text(errors="replace").strip() if given else None
    path, staged = settings.data_dir / KEY_FILE, settings.data_dir / f"{KEY_FILE}.new"
    if new is not None and not (len(new) >= SHORTEST and new.isascii() and new.isprintable()):
        raise InputError(Problem(f"a key is one line of at least {SHORTEST} ASCII characters", "--new-key-file"))
    if settings.secret_key and not new:
        raise InputError(Problem("give the key that will replace EQUIPOISE_SECRET_KEY", "--new-key-file"))
    if new and not settings.secret_key:
        raise InputError(Problem(f"leave it out: this store makes its own key, in {path}", "--new-key-file"))
    new = new or _stage(staged)
    count = key_rotation.rotate(service, old=key_text(settings), new=new, operator=operator)
    if not settings.secret_key:
        staged.replace(path)
    service = replace(service, key=ServerKey(new))
    print(f"{count} values are sealed under the new key, whose public half is {service.key.public}.")
    print("Set EQUIPOISE_SECRET_KEY to it for every process." if settings.secret_key else f"Keep a copy of {path}.")
    print("Take a new backup, and give Prometheus the new token from `equipoise key metrics-token`.")
    for trial, entry, url in key_rotation.webhooks_in_use(service):
        print(f"The webhook {url} of {trial} now signs with {signing_secret(service, trial, entry)}")


def _stage(path: Path) -> str:
    """The new key is on disk before anything is sealed under it, and a run that was interrupted takes it up again."""
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        if not (text := file.read()):
            file.write(text := secrets.token_urlsafe(SHORTEST))
            file.flush()
            os.fsync(file.fileno())
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)
    return text
