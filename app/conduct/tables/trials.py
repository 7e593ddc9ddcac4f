"""A trial, its history, its sites, and the versions of its design and of its state."""

from sqlalchemy import Column, Double, ForeignKey, Integer, Table, Text, UniqueConstraint

from app.conduct.tables.base import metadata, recorded_table, required
from app.infra.database import Document, Moment

trials = Table(
    "trials",
    metadata,
    Column("id", Text, primary_key=True),
    required("entry", Integer),
    required("mode", Text),
    required("design_version", Integer),
    Column("release", Integer),  # The one in force.
    Column("activated_at", Moment),
    Column("began_at", Moment),  # Day 0: the activation, or earlier for a trial that moved here.
    Column("locked_at", Moment),
    Column("unblinded_at", Moment),
    Column("secret", Text),  # Sealed under the server's key.
    Column("secret_hash", Text),
    required("clock_days", Double),  # How far a test trial's clock is ahead.
    # The end of the history: the last entry's number, hash and time.
    required("counter", Integer),
    required("head", Text),
    required("changed_at", Moment),
    # Running totals, so that no request counts rows.
    required("allocations", Integer),
    required("participants", Integer),
    required("outcomes", Integer),
    required("by_arm", Document),
    required("conditions", Integer),  # The last entry that changed a site, a pause or an envelope.
    Column("backdated_at", Moment),  # When an allocation was last entered after the fact.
    # The scheduler's note: at this counter, no look was due before this time.
    required("checked_counter", Integer),
    Column("next_due", Moment),
)

audit = Table(
    "audit",
    metadata,
    Column("trial", Text, ForeignKey("trials.id"), primary_key=True),
    Column("number", Integer, primary_key=True),
    required("at", Text),  # Text, like the content, because the hash covers the stored bytes.
    required("actor", Text),
    required("action", Text),
    required("content", Text),
    required("hash", Text),
)

designs = recorded_table(
    "designs",
    required("version", Integer),
    required("document", Document),
    required("hash", Text),
    required("at", Moment),
    Column("reason", Text),
    required("closed", Document),  # The arms that this version closed.
    required("earlier_factors", Document),
    UniqueConstraint("trial", "version"),
)

sites = recorded_table(
    "sites",
    required("id", Text),
    required("number", Integer),  # From 0: what the engine knows the site by.
    required("time_zone", Text),
    required("status", Text),
    required("design_version", Integer),  # The one that it has the approvals for.
    Column("max_participants", Integer),
    required("domains", Document),  # Those that it takes part in, or JSON null for all.
    UniqueConstraint("trial", "id"),
)

# Every state that the trial has been in. Number 0 is the state at activation.
releases = recorded_table(
    "releases",
    required("number", Integer),
    required("at", Moment),
    required("cause", Text),
    Column("analysis", Integer),
    Column("arm", Text),  # The one resumed.
    required("design_version", Integer),
    required("state", Document),
    UniqueConstraint("trial", "number"),
)
