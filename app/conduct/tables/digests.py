"""What follows from the history, kept so that no page reads all of it. No audit entry vouches for these rows."""

from sqlalchemy import Column, ForeignKey, Index, Integer, Table, Text

from app.conduct.tables.base import metadata, required
from app.infra.database import Document, Moment


def _of_trial(name: str, *parts: Column[int] | Column[str] | Index) -> Table:
    return Table(name, metadata, Column("trial", Text, ForeignKey("trials.id"), primary_key=True), *parts)


digests = _of_trial(
    "digests",
    required("counter", Integer),  # The last entry that this row, `awaited` and `stretches` take in.
    required("design_version", Integer),
    required("accrual", Document),  # By date: when its last participant entered, and how many did.
)

awaited = _of_trial(
    "awaited",
    Column("participant", Text, primary_key=True),
    Column("series", Text, primary_key=True),
    required("site", Text),
    required("due_at", Moment),
    Index(None, "trial", "site", "due_at", "participant", "series"),
)

# Where an action is in one block of the audit log, and who took it.
stretches = _of_trial(
    "stretches",
    Column("block", Integer, primary_key=True),
    Column("action", Text, primary_key=True),
    required("actors", Text),  # One to a line.
    required("first", Integer),
    required("last", Integer),
    required("first_at", Text),
    required("last_at", Text),
)

verifications = _of_trial(
    "verifications",
    Column("job", Integer, ForeignKey("jobs.id"), primary_key=True),
    required("result", Text),  # Sealed under the server's key, since whoever changed the log could change this too.
)
