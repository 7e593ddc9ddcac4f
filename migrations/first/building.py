"""Creating a table in a few lines. It reads nothing of `app.conduct.tables`, which later revisions will change."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

MOMENT = sa.DateTime(timezone=True)

# By the table that is referred to: the columns that refer to it, and its own.
_REFERENCES = {
    "trials": (["trial"], ["trials.id"]),
    "sites": (["trial", "site"], ["sites.trial", "sites.id"]),
    "jobs": (["job"], ["jobs.id"]),
    "accounts": (["account"], ["accounts.email"]),
}


def table(
    name: str,
    key: Sequence[str],
    required: Mapping[str, Any],
    *,
    optional: Mapping[str, Any] | None = None,
    refers_to: Sequence[str] = (),
    unique: Sequence[Sequence[str]] = (),
    indexes: Sequence[Sequence[str]] = (),
    serial: bool = False,
) -> None:
    """With `serial`, the database numbers the rows."""

    def named(columns: Sequence[str], suffix: str) -> str:
        return "_".join([name, *columns, suffix])

    references = (_REFERENCES[other] for other in refers_to)
    op.create_table(
        name,
        *(
            sa.Column(column, kind, nullable=column not in required, autoincrement=serial and column in key)
            for column, kind in {**required, **(optional or {})}.items()
        ),
        sa.PrimaryKeyConstraint(*key, name=named([], "pk")),
        *(sa.ForeignKeyConstraint(columns, theirs, name=named(columns, "fk")) for columns, theirs in references),
        *(sa.UniqueConstraint(*columns, name=named(columns, "uq")) for columns in unique),
    )
    for columns in indexes:
        op.create_index(named(columns, "ix"), name, list(columns))


def recorded_table(name: str, required: Mapping[str, Any], *, refers_to: Sequence[str] = (), **more: Any) -> None:
    """A table keyed by the trial and the number of the audit entry that added the row."""
    key = {"trial": sa.Text, "entry": sa.Integer}
    table(name, list(key), {**key, **required}, refers_to=["trials", *refers_to], **more)
