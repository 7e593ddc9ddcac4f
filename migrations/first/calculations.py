"""Priors, meta-analyses and re-analyses."""

import sqlalchemy as sa
from alembic import op

APPEND_ONLY: tuple[str, ...] = ()


def create() -> None:
    op.create_table(
        "calculations",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("trial", "method", "request", "result")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("entry", "id", "job")),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="calculations_trial_fk"),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="calculations_job_fk"),
        sa.PrimaryKeyConstraint("trial", "entry", name="calculations_pk"),
        sa.UniqueConstraint("trial", "id", name="calculations_trial_id_uq"),
    )
