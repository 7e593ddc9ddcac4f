"""Analyses, each run of them, and the alerts that they raise."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, Text, UniqueConstraint

from app.conduct.tables.base import recorded_table, required
from app.infra.database import Document, Moment

analyses = recorded_table(
    "analyses",
    required("id", Integer),
    required("kind", Text),
    required("look", Document),  # JSON null until its turn has come.
    Column("reason", Text),
    required("cut_counter", Integer),
    required("cut_at", Moment),
    required("design_version", Integer),
    required("design_hash", Text),
    Column("release", Integer),  # The state that it starts from, likewise.
    Column("job", Integer, ForeignKey("jobs.id")),  # The latest.
    Column("stage", Text),  # Null for an analysis that changes nothing.
    UniqueConstraint("trial", "id"),
    Index(None, "trial", "stage"),
)

runs = recorded_table(
    "runs",
    required("analysis", Integer),
    required("number", Integer),
    required("at", Moment),
    required("seed", Text),  # A browser would round a long number.
    required("precision", Document),
    required("versions", Document),
    required("proposal", Document),
    required("results", Document),
    Column("reproduced", Boolean),  # Whether a rerun with the same seed agreed with the run before.
    UniqueConstraint("trial", "analysis", "number"),
)

alerts = recorded_table(
    "alerts", required("at", Moment), required("kind", Text), Column("analysis", Integer), required("detail", Text)
)

# Reports on whether past looks would have decided otherwise on corrected data.
rechecks = recorded_table(
    "rechecks",
    required("id", Integer),  # Its job's.
    required("at", Moment),
    required("cut_counter", Integer),
    required("changed", Boolean),
    required("looks", Document),
)
