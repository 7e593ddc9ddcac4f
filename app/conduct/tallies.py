"""The stored running counts of blocks, minimization and sites."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from sqlalchemy import Connection, bindparam, select

from app.conduct.history import History
from app.conduct.tables import tallies
from app.infra.prepared import Prepared

# Given some keys, finds the tallies that exist.
Tallies = Callable[[Sequence[str]], Mapping[str, Sequence[int]]]

_prepared = cache(Prepared)


def tally_reader(connection: Connection, trial: str) -> Tallies:
    def read(keys: Sequence[str]) -> dict[str, Sequence[int]]:
        values = {"trial": trial} | {f"key{index}": key for index, key in enumerate(keys)}
        return {row["key"]: row["value"] for row in _some_tallies(len(keys)).rows(connection, values)}

    return read


@cache
def _some_tallies(count: int) -> Prepared:
    wanted = tallies.c.key.in_([bindparam(f"key{index}") for index in range(count)])
    return Prepared(select(*tallies.c["key", "value"]).filter_by(trial=bindparam("trial")).where(wanted))


def store_tallies(history: History, values: Mapping[str, Sequence[int]]) -> None:
    if values:
        rows = [{"trial": history.trial["id"], "key": key, "value": value} for key, value in values.items()]
        history.defer(_prepared(history.service.database.upsert(tallies)), rows)
