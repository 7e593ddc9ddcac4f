"""What is learnt about a participant after randomization, other than outcomes."""

from sqlalchemy import Index, Text

from app.conduct.tables.base import recorded_table, required
from app.infra.database import Document, Moment

events = recorded_table(
    "events",
    required("participant", Text),
    required("site", Text),
    required("kind", Text),
    required("happened_at", Moment),
    required("at", Moment),
    required("actor", Text),
    required("reason", Text),
    required("details", Document),  # Never an arm: blinded roles read them.
    Index(None, "trial", "participant"),
)
