"""Who may call, what they signed, and what they saw."""

from sqlalchemy import Boolean, Column, ForeignKey, ForeignKeyConstraint, Index, Integer, Table, Text, UniqueConstraint

from app.conduct.tables.base import metadata, recorded_table, required
from app.infra.database import Document, Moment

# Never deleted, so that no address comes to mean another person.
accounts = Table(
    "accounts",
    metadata,
    Column("email", Text, primary_key=True),
    required("name", Text),
    required("administrator", Boolean),
    required("epoch", Integer),  # Counts the invitations. An approval is good for one epoch.
    Column("invitation_hash", Text, unique=True),
    required("invited_at", Moment),
    Column("password_hash", Text),
    Column("authenticator", Text),  # The TOTP secret, sealed under the server's key.
    required("code_step", Integer),  # The time step of the last code used, so that none works twice.
    required("failures", Integer),
    Column("locked_until", Moment),
    required("expires_at", Moment),
)

sessions = Table(
    "sessions",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("account", Text, ForeignKey("accounts.email"), nullable=False, index=True),
    required("opened_at", Moment),
    required("seen_at", Moment),
    required("has_signed", Boolean),
)

# A role, held by a person or by whoever has a token.
grants = Table(
    "grants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("trial", Text, ForeignKey("trials.id")),  # Null for the token of the server's administrator.
    Column("entry", Integer),
    Column("account", Text, ForeignKey("accounts.email"), index=True),
    Column("token_hash", Text, unique=True),  # A token that waits for approval does not exist yet.
    required("name", Text),
    required("role", Text),
    Column("site", Text),
    required("created_at", Moment),
    required("granted_by", Text),
    Column("ends_at", Moment),
    Column("revoked_at", Moment),
    required("needs_approval", Boolean),
    Column("approved_by", Text),
    Column("approved_at", Moment),
    Column("approved_epoch", Integer),
    Column("training", Text),
    Column("trained_at", Moment),
    UniqueConstraint("trial", "entry"),
    ForeignKeyConstraint(["trial", "site"], ["sites.trial", "sites.id"]),
)

# One chain for the server: what happens to accounts, and each call that may show a trial's unblinded data.
access_log = Table(
    "access_log",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    required("trial", Text),  # Empty for an account's events.
    required("at", Text),
    required("actor", Text),
    required("action", Text),
    required("content", Text),  # The account, or what was asked for.
    required("hash", Text),
    Index(None, "trial", "number"),
)

signatures = recorded_table(
    "signatures",
    required("account", Text),
    required("name", Text),
    required("role", Text),
    required("at", Moment),
    required("meaning", Text),
    required("record_table", Text),
    required("record_entry", Integer),
    required("record_hash", Text),
)

locks = recorded_table(
    "locks",
    required("step", Text),
    Column("arm", Text),  # Null for the whole trial.
    required("at", Moment),
    required("actor", Text),
    required("identity", Text),
    required("reason", Text),
    required("head", Text),  # The hash of the history before it, so that a signature covers all of the data.
    required("checks", Document),
)

# Accidental unblinding.
disclosures = recorded_table(
    "disclosures",
    required("who", Text),
    required("at", Moment),
    Column("participant", Text),  # Null when results were seen.
    required("circumstances", Text),
    Column("impact", Text),
)

webhooks = recorded_table("webhooks", required("url", Text), Column("removed_at", Moment))

# The outbox.
notices = Table(
    "notices",
    metadata,
    Column("id", Text, primary_key=True),
    Column("trial", Text, ForeignKey("trials.id"), index=True),
    required("event", Text),
    required("address", Text),
    Column("webhook", Integer),  # Its entry. Null for an e-mail.
    required("message", Text),  # Sealed, since an invitation is a secret.
    required("created_at", Moment),
    required("attempts", Integer),
    Column("due", Moment, index=True),  # Null once sent or given up.
    Column("sent_at", Moment),
    Column("error", Text),
)
