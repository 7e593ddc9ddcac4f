"""Who may act."""

import sqlalchemy as sa
from alembic import op

APPEND_ONLY = ("signatures",)


def create() -> None:
    op.create_table(
        "tokens",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("trial", sa.Text(), nullable=True),
        sa.Column("entry", sa.Integer(), nullable=True),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("site", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["trial", "site"], ["sites.trial", "sites.id"], name="tokens_trial_site_fk"),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="tokens_trial_fk"),
        sa.PrimaryKeyConstraint("hash", name="tokens_pk"),
        sa.UniqueConstraint("trial", "id", name="tokens_trial_id_uq"),
    )
    op.create_table(
        "signatures",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("meaning", sa.Text(), nullable=False),
        sa.Column("record_table", sa.Text(), nullable=False),
        sa.Column("record_entry", sa.Integer(), nullable=False),
        sa.Column("record_hash", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="signatures_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "entry", name="signatures_pk"),
    )
