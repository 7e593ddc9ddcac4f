"""The server's earlier keys."""

from sqlalchemy import Column, Integer, Table, Text

from app.conduct.tables.base import metadata, required

retired_keys = Table(
    "retired_keys",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),  # From 1, oldest first.
    required("sealed", Text),  # Under the key in use, so that nobody without it can add one.
)
