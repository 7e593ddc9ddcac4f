"""Who may call."""

from sqlalchemy import Column, ForeignKey, ForeignKeyConstraint, Integer, Table, Text, UniqueConstraint

from app.conduct.tables.base import metadata, recorded_table, required
from app.infra.database import Moment

tokens = Table(
    "tokens",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("trial", Text, ForeignKey("trials.id")),  # Null for the server's administrator.
    Column("entry", Integer),
    required("id", Text),
    required("name", Text),
    required("role", Text),
    Column("site", Text),
    required("created_at", Moment),
    Column("revoked_at", Moment),
    UniqueConstraint("trial", "id"),
    ForeignKeyConstraint(["trial", "site"], ["sites.trial", "sites.id"]),
)

signatures = recorded_table(
    "signatures",
    required("account", Text),
    required("name", Text),
    required("role", Text),
    required("at", Moment),
    required("meaning", Text),
    required("record_table", Text),
    required("record_entry", Integer),
    required("record_hash", Text),
)
