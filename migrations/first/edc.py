"""Mappings, uploaded files, and the connection to REDCap."""

import sqlalchemy as sa
from alembic import op

APPEND_ONLY = ("mappings",)
MOMENT = sa.DateTime(timezone=True)


def create() -> None:
    op.create_table(
        "mappings",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="mappings_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "entry", name="mappings_pk"),
        sa.UniqueConstraint("trial", "id", name="mappings_trial_id_uq"),
    )
    op.create_table(
        "imports",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("received_at", MOMENT, nullable=False),
        sa.Column("dry_run", sa.Boolean(), nullable=False),
        sa.Column("options", sa.Text(), nullable=False),
        sa.Column("job", sa.Integer(), nullable=True),
        sa.Column("as_of", MOMENT, nullable=True),
        sa.Column("endpoints", sa.Text(), nullable=True),
        sa.Column("counts", sa.Text(), nullable=True),
        sa.Column("details", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="imports_job_fk"),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="imports_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "id", name="imports_pk"),
    )
    op.create_table(
        "uploads",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", "part", name="uploads_pk"),
    )
    op.create_table(
        "redcap",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("trigger_hash", sa.Text(), nullable=False),
        sa.Column("noticed", sa.Boolean(), nullable=False),
        sa.Column("next_pull", MOMENT, nullable=False),
        sa.Column("job", sa.Integer(), nullable=True),
        sa.Column("began_at", MOMENT, nullable=True),
        sa.Column("pulled_at", MOMENT, nullable=True),
        sa.Column("reconciled_at", MOMENT, nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("last_pull", sa.Text(), nullable=True),
        sa.Column("reconciliation", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="redcap_job_fk"),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="redcap_trial_fk"),
        sa.PrimaryKeyConstraint("trial", name="redcap_pk"),
    )
