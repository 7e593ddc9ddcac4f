"""What happens to participants. A participant exists by having been allocated."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, Table, Text, UniqueConstraint

from app.conduct.tables.base import metadata, recorded_table, required
from app.infra.database import Document, Moment

allocations = recorded_table(
    "allocations",
    required("number", Integer),
    required("participant", Text),  # As first spelled, here and in every other table.
    required("participant_key", Text),  # What every spelling has in common.
    required("domain", Text),
    required("line", Integer),
    required("site", Text),
    required("factors", Document),
    required("randomized_at", Moment),
    required("design_version", Integer),  # The site's.
    required("release", Integer),
    required("probabilities", Document),  # By arm, for the arms on offer.
    required("draws", Document),  # By purpose.
    Column("arm", Text),  # Null for a nested domain that the participant did not enter.
    required("origin", Text),  # drawn, paper or migrated
    required("confirmed", Boolean),  # Eligibility and consent.
    required("no_kit", Document),  # The arms of which the site had no usable kit.
    Column("kit", Text),
    Column("identity", Text),  # A keyed hash, to warn of duplicates.
    Index(None, "trial", "identity"),
    Index(None, "trial", "site", "number", "participant_key"),  # For a site's list, and for searches.
    UniqueConstraint("trial", "number"),
    UniqueConstraint("trial", "participant_key", "domain", "line"),
)

outcomes = recorded_table(
    "outcomes",
    required("participant", Text),
    required("endpoint", Text),
    required("visit", Text),  # Empty when none was named.
    required("version", Integer),
    required("value", Document),
    Column("observed_at", Moment),
    Column("recorded_at", Moment),
    required("received_at", Moment),
    UniqueConstraint("trial", "participant", "endpoint", "visit", "version"),
)

# Blocks', minimization's and sites' running counts. They follow from the allocations, and no release touches them.
tallies = Table(
    "tallies",
    metadata,
    Column("trial", Text, ForeignKey("trials.id"), primary_key=True),
    Column("key", Text, primary_key=True),
    required("value", Document),
)
