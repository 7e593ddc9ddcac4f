"""Signed statements of where each log stood, to keep outside the database.

Whoever can write to the database can rewrite a whole chain or cut off its end, but cannot make it fit a checkpoint.
"""

import errno
import os
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path

import orjson
from pydantic import Field, ValidationError
from sqlalchemy import Connection, func, select

from app.conduct import access_log
from app.conduct.chain import GENESIS, entry_hash
from app.conduct.history import Record
from app.conduct.inputs import Input, problems
from app.conduct.retired_keys import all_keys
from app.conduct.service import Service
from app.conduct.tables import access, allocations, audit, trials
from app.errors import InputError, Problem
from app.infra.keys import is_signed

SECONDS = 10  # Between a worker's checkpoints.
BATCH = 2000


class Checkpoint(Input):
    trial: str = Field(max_length=64, description="Empty for the server's access log")
    at: str = Field(max_length=64)
    entries: int = Field(ge=0)
    head: str = Field(max_length=64)
    allocations: int = Field(ge=0)
    key: str = Field(max_length=64, description="The server's public Ed25519 key")
    signature: str = Field(max_length=128)

    @property
    def statement(self) -> bytes:
        return orjson.dumps(self.model_dump(exclude={"signature"}), option=orjson.OPT_SORT_KEYS)

    @property
    def name(self) -> str:
        return f"{f'Trial {self.trial}' if self.trial else 'The access log'}, checkpoint of {self.at}"


def make(service: Service, trial: str | None = None) -> list[Checkpoint]:
    """Of one trial, or of every trial and the access log."""
    query = select(*trials.c["id", "counter", "head", "allocations"]).order_by("id")
    with service.database.read() as connection:
        states = [tuple(row) for row in connection.execute(query.filter_by(id=trial) if trial else query)]
        states += [] if trial else [("", *access_log.last(connection), 0)]
    at, key, made = service.sources.now().isoformat("T", "seconds"), service.key, []
    for log, entries, head, count in states:
        unsigned = Checkpoint(
            trial=log, at=at, entries=entries, head=head, allocations=count, key=key.public, signature=""
        )
        made.append(unsigned.model_copy(update={"signature": key.sign(unsigned.statement)}))
    return made


def append(service: Service, path: Path, written: dict[str, str]) -> None:
    """Add a line for each log whose head is not the one in `written`, which a caller may keep between calls."""
    if new := [each for each in make(service) if written.get(each.trial) != each.head]:
        lines = "".join(f"{each.model_dump_json()}\n" for each in new).encode()
        with path.open("ab", buffering=0) as file:
            if (count := file.write(lines)) < len(lines):  # Half a line would make the whole file unreadable.
                file.truncate(file.tell() - count)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)
            os.fsync(file.fileno())
        written.update({each.trial: each.head for each in new})


def read(path: Path) -> list[Checkpoint]:
    return parse(path.read_bytes(), str(path))


def parse(content: bytes, name: str) -> list[Checkpoint]:
    found = []
    for number, line in enumerate(content.splitlines(), 1):
        try:
            found += [Checkpoint.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            cause = f"this is not a checkpoint ({problems(error.errors())[0]})"
            raise InputError(Problem(cause, name, number)) from None
    if not found:
        raise InputError(f"{name} holds no checkpoint")
    return found


def check(service: Service, checkpoints: Sequence[Checkpoint]) -> list[str]:
    """What is wrong with the database."""
    findings: list[str] = []
    with service.database.snapshot() as connection:
        keys = {key.public for key in all_keys(service, connection)}
        for log in sorted({each.trial for each in checkpoints}):
            count = connection.scalar(select(func.count()).where(allocations.c.trial == log)) or 0
            own = [each for each in checkpoints if each.trial == log]
            findings += compare(own, keys, _entries(connection, log), count)
    return findings


def compare(checkpoints: Sequence[Checkpoint], keys: Set[str], log: Iterable[Record], count: int) -> Iterator[str]:
    """One log's checkpoints against its entries, whose stored hashes prove nothing, and its number of allocations."""
    genuine = []
    for each in checkpoints:
        if each.key in keys and is_signed(each.statement, each.signature, each.key):
            genuine.append(each)
        else:
            yield f"{each.name}: it was changed, or was not signed by this server."
    genuine.sort(key=lambda each: each.entries)
    wanted, heads, entries = {each.entries for each in genuine}, {0: GENESIS}, 0
    head = GENESIS
    for entries, entry in enumerate(log, 1):
        head = entry_hash(head, entry)
        if entries in wanted:
            heads[entries] = head
    agreed = 0
    for each in genuine:
        if heads.get(each.entries, each.head) != each.head:
            yield f"{each.name}: the history was rewritten, first somewhere in entries {agreed + 1} to {each.entries}."
            break
        agreed = each.entries
    if genuine and (last := genuine[-1]).entries > entries:
        yield f"{last.name}: entries {entries + 1} to {last.entries} are lost."
    if genuine and (most := max(genuine, key=lambda each: each.allocations)).allocations > count:
        yield f"{most.name}: allocations {count + 1} to {most.allocations} are lost."


def _entries(connection: Connection, trial: str) -> Iterator[Record]:
    log = audit if trial else access.access_log
    batch = query = (select(log).filter_by(trial=trial) if trial else select(log)).order_by(log.c.number).limit(BATCH)
    while rows := connection.execute(batch).mappings().all():
        yield from rows
        batch = query.where(log.c.number > rows[-1]["number"])
