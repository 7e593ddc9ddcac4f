"""The tables, one module a feature."""

from app.conduct.tables.access import grants
from app.conduct.tables.analyses import alerts, analyses, runs
from app.conduct.tables.base import metadata
from app.conduct.tables.calculations import calculations
from app.conduct.tables.digests import awaited
from app.conduct.tables.edc import mappings
from app.conduct.tables.events import events
from app.conduct.tables.jobs import heartbeats, jobs
from app.conduct.tables.keys import retired_keys
from app.conduct.tables.participants import allocations, outcomes, tallies
from app.conduct.tables.reports import report_files, report_results, reports
from app.conduct.tables.simulations import shards, simulation_results, simulations
from app.conduct.tables.supplies import envelopes, kits, pauses
from app.conduct.tables.trials import audit, designs, releases, sites, trials

# The tables whose rows audit entries vouch for.
RECORDED = {table.name: table for table in metadata.sorted_tables if "entry" in table.c}

__all__ = [
    "RECORDED",
    "alerts",
    "allocations",
    "analyses",
    "audit",
    "awaited",
    "calculations",
    "designs",
    "envelopes",
    "events",
    "grants",
    "heartbeats",
    "jobs",
    "kits",
    "mappings",
    "metadata",
    "outcomes",
    "pauses",
    "releases",
    "report_files",
    "report_results",
    "reports",
    "retired_keys",
    "runs",
    "shards",
    "simulation_results",
    "simulations",
    "sites",
    "tallies",
    "trials",
]
