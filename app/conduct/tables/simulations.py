"""Simulations, their results, and the shards of those that are still running."""

from sqlalchemy import Boolean, Column, ForeignKey, Integer, Table, Text, UniqueConstraint

from app.conduct.tables.base import metadata, recorded_table, required
from app.infra.database import Document, Moment

simulations = recorded_table(
    "simulations",
    required("id", Integer),
    required("at", Moment),
    required("design_hash", Text),
    required("design", Document),
    required("scenarios", Document),
    required("trials", Integer),
    required("seed", Text),  # A browser would round a long number.
    required("examples", Integer),
    required("observed", Boolean),  # Whether the scenarios were moved to the trial's own data, and so unblind.
    required("shards", Integer),
    required("cancelled", Boolean),
    UniqueConstraint("trial", "id"),
)

simulation_results = recorded_table(
    "simulation_results",
    required("simulation", Integer),
    required("at", Moment),
    required("result", Document),
    UniqueConstraint("trial", "simulation"),
)

# One more than a simulation has shards: the last is the job that puts their summaries together.
shards = Table(
    "shards",
    metadata,
    Column("trial", Text, ForeignKey("trials.id"), primary_key=True),
    Column("simulation", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("job", Integer, ForeignKey("jobs.id"), nullable=False),
    required("summary", Document),  # JSON null until it is done.
)
