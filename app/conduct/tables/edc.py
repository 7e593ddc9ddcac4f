"""Mappings, uploaded files, and the connection to REDCap."""

from sqlalchemy import Boolean, Column, ForeignKey, Integer, LargeBinary, Table, Text, UniqueConstraint

from app.conduct.tables.base import metadata, recorded_table, required
from app.infra.database import Document, Moment

mappings = recorded_table(
    "mappings", required("id", Integer), required("document", Document), UniqueConstraint("trial", "id")
)

# Working notes, like the jobs. What an import did is in the audit log.
imports = Table(
    "imports",
    metadata,
    Column("trial", Text, ForeignKey("trials.id"), primary_key=True),
    Column("id", Integer, primary_key=True),
    required("name", Text),
    required("sha256", Text),
    required("sender", Text),
    required("received_at", Moment),
    required("dry_run", Boolean),
    required("options", Document),
    Column("job", Integer, ForeignKey("jobs.id")),  # Null for a small file, which is read at once.
    Column("as_of", Moment),  # When its data were current. It and the rest are set once it has been read.
    Column("endpoints", Document),
    Column("counts", Document),
    Column("details", Document),
    Column("error", Text),
)

# A large file on its way to a worker, sealed under the server's key, since exports hold names and addresses.
uploads = Table(
    "uploads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    required("at", Moment),
    required("content", LargeBinary),
)

redcap = Table(
    "redcap",
    metadata,
    Column("trial", Text, ForeignKey("trials.id"), primary_key=True),
    required("settings", Document),
    required("token", Text),  # Sealed under the server's key.
    required("trigger_hash", Text),
    required("noticed", Boolean),  # A trigger has come since the last pull began.
    required("next_pull", Moment),
    Column("job", Integer, ForeignKey("jobs.id")),  # The latest.
    Column("began_at", Moment),  # Of the latest pull,
    Column("pulled_at", Moment),  # of the latest that succeeded,
    Column("reconciled_at", Moment),  # and of the latest full one that did.
    Column("error", Text),
    Column("last_pull", Document),
    Column("reconciliation", Document),
)
