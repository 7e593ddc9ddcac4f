"""What a site needs in order to randomize: kits, sealed envelopes for an outage, and no pause."""

from sqlalchemy import Column, Date, Double, Index, Integer, Text, UniqueConstraint, text

from app.conduct.tables.base import recorded_table, required
from app.infra.database import Document, Moment

# True of every kit, and said only by lists. Without statistics, PostgreSQL would scan their index for the next kit too.
IN_LISTS = text("code > ''")

kits = recorded_table(
    "kits",
    required("code", Text),
    required("arm", Text),
    required("lot", Text),
    required("expires_on", Date),  # The last day of use.
    required("rank", Double),  # Random. Of an arm's usable kits at a site, the lowest goes first.
    required("status", Text),
    Column("site", Text),
    Column("participant", Text),
    UniqueConstraint("trial", "code"),
    Index(None, "trial", "site", "status", "arm", "rank"),
    Index(None, "trial", "site", "code", postgresql_where=IN_LISTS),
    Index(None, "trial", "lot", "arm", "code"),
)

envelopes = recorded_table(
    "envelopes",
    required("number", Integer),
    required("site", Text),
    required("domain", Text),
    required("probabilities", Document),
    required("draw", Double),
    required("arm", Text),
    Column("kit", Text),
    required("status", Text),
    Column("participant", Text),
    UniqueConstraint("trial", "number"),
)

# They stand beside the released state, so no release can lift one.
pauses = recorded_table(
    "pauses",
    required("kind", Text),  # safety or stock
    Column("site", Text),  # Null for all sites.
    Column("arm", Text),  # Null for all arms.
    required("starts_at", Moment),
    Column("ends_at", Moment),
    required("actor", Text),
    required("reason", Text),
    Column("lifted", Integer),  # The entry that ended it.
    Column("lifted_at", Moment),
)
