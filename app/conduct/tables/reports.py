"""Reports: what was asked for, the hashes of what was written, and the files."""

from sqlalchemy import Boolean, Column, ForeignKey, Integer, LargeBinary, Table, Text, UniqueConstraint

from app.conduct.tables.base import metadata, recorded_table, required
from app.infra.database import Document, Moment

reports = recorded_table(
    "reports",
    required("id", Integer),
    required("kind", Text),
    required("at", Moment),
    Column("analysis", Integer),
    Column("since", Integer),  # The analysis of the last meeting.
    required("coded", Boolean),
    Column("simulation", Integer),
    Column("job", Integer, ForeignKey("jobs.id"), nullable=False),
    UniqueConstraint("trial", "id"),
)

report_results = recorded_table(
    "report_results",
    required("report", Integer),
    required("at", Moment),
    required("hashes", Document),  # SHA-256, by format.
    UniqueConstraint("trial", "report"),
)

report_files = Table(
    "report_files",
    metadata,
    Column("trial", Text, ForeignKey("trials.id"), primary_key=True),
    Column("report", Integer, primary_key=True),
    Column("format", Text, primary_key=True),
    required("content", LargeBinary),
)
