"""Priors, meta-analyses and re-analyses that a statistician has asked for."""

from sqlalchemy import Column, ForeignKey, Integer, Text, UniqueConstraint

from app.conduct.tables.base import recorded_table, required
from app.infra.database import Document, Moment

calculations = recorded_table(
    "calculations",
    required("id", Integer),
    required("at", Moment),
    required("method", Text),
    required("request", Document),
    Column("job", Integer, ForeignKey("jobs.id"), nullable=False),
    required("result", Document),  # JSON null until it is done.
    UniqueConstraint("trial", "id"),
)
