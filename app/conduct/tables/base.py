"""What the tables share."""

from typing import Any

from sqlalchemy import Column, ForeignKey, Integer, MetaData, Table, Text

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_N_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
    }
)


def required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def recorded_table(name: str, *parts: Any) -> Table:
    """A table keyed by the trial and the number of the audit entry that added the row."""
    trial = Column("trial", Text, ForeignKey("trials.id"), primary_key=True)
    return Table(name, metadata, trial, Column("entry", Integer, primary_key=True), *parts)
