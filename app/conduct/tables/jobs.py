"""Background work, and signs of life from those who do it."""

from sqlalchemy import Column, ForeignKey, Index, Integer, Table, Text

from app.conduct.tables.base import metadata, required
from app.infra.database import Document, Moment

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    required("kind", Text),
    Column("trial", Text, ForeignKey("trials.id")),
    required("arguments", Document),
    required("status", Text),
    required("attempt", Integer),
    required("deadline", Moment),  # When the sweep sends it again: the end of its wait, or of its lease.
    Column("error", Text),
    Index(None, "status", "deadline"),
)

heartbeats = Table("heartbeats", metadata, Column("process", Text, primary_key=True), required("at", Moment))
