"""Trials, their participants, their analyses and jobs."""

import sqlalchemy as sa
from alembic import op

APPEND_ONLY: tuple[str, ...] = ("audit", "designs", "releases", "allocations", "outcomes", "runs", "alerts")


def create() -> None:
    op.create_table(
        "heartbeats",
        sa.Column("process", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("process", name="heartbeats_pk"),
    )
    op.create_table(
        "trials",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("design_version", sa.Integer(), nullable=False),
        sa.Column("release", sa.Integer(), nullable=True),
        sa.Column("activated_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("secret", sa.Text(), nullable=True),
        sa.Column("secret_hash", sa.Text(), nullable=True),
        sa.Column("clock_days", sa.Double(), nullable=False),
        sa.Column("counter", sa.Integer(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("changed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("allocations", sa.Integer(), nullable=False),
        sa.Column("participants", sa.Integer(), nullable=False),
        sa.Column("outcomes", sa.Integer(), nullable=False),
        sa.Column("checked_counter", sa.Integer(), nullable=False),
        sa.Column("next_due", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name="trials_pk"),
    )
    op.create_table(
        "alerts",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("analysis", sa.Integer(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="alerts_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "entry", name="alerts_pk"),
    )
    op.create_table(
        "allocations",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("participant", sa.Text(), nullable=False),
        sa.Column("domain", sa.Text(), nullable=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("factors", sa.Text(), nullable=False),
        sa.Column("randomized_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("design_version", sa.Integer(), nullable=False),
        sa.Column("release", sa.Integer(), nullable=False),
        sa.Column("probabilities", sa.Text(), nullable=False),
        sa.Column("draws", sa.Text(), nullable=False),
        sa.Column("arm", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="allocations_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "entry", name="allocations_pk"),
        sa.UniqueConstraint("trial", "number", name="allocations_trial_number_uq"),
        sa.UniqueConstraint(
            "trial", "participant", "domain", "line", name="allocations_trial_participant_domain_line_uq"
        ),
    )
    op.create_table(
        "audit",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="audit_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "number", name="audit_pk"),
    )
    op.create_table(
        "designs",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="designs_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "entry", name="designs_pk"),
        sa.UniqueConstraint("trial", "version", name="designs_trial_version_uq"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("trial", sa.Text(), nullable=True),
        sa.Column("arguments", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("deadline", sa.DateTime(timezone=True), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="jobs_trial_fk"),
        sa.PrimaryKeyConstraint("id", name="jobs_pk"),
    )
    op.create_index("jobs_status_deadline_ix", "jobs", ["status", "deadline"], unique=False)
    op.create_table(
        "outcomes",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("participant", sa.Text(), nullable=False),
        sa.Column("endpoint", sa.Text(), nullable=False),
        sa.Column("visit", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("observed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("recorded_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="outcomes_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "entry", name="outcomes_pk"),
        sa.UniqueConstraint(
            "trial",
            "participant",
            "endpoint",
            "visit",
            "version",
            name="outcomes_trial_participant_endpoint_visit_version_uq",
        ),
    )
    op.create_table(
        "releases",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("analysis", sa.Integer(), nullable=True),
        sa.Column("arm", sa.Text(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="releases_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "entry", name="releases_pk"),
        sa.UniqueConstraint("trial", "number", name="releases_trial_number_uq"),
    )
    op.create_table(
        "runs",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("analysis", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seed", sa.Text(), nullable=False),
        sa.Column("precision", sa.Text(), nullable=False),
        sa.Column("versions", sa.Text(), nullable=False),
        sa.Column("proposal", sa.Text(), nullable=False),
        sa.Column("results", sa.Text(), nullable=False),
        sa.Column("reproduced", sa.Boolean(), nullable=True),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="runs_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "entry", name="runs_pk"),
        sa.UniqueConstraint("trial", "analysis", "number", name="runs_trial_analysis_number_uq"),
    )
    op.create_table(
        "sites",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("time_zone", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="sites_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "entry", name="sites_pk"),
        sa.UniqueConstraint("trial", "id", name="sites_trial_id_uq"),
    )
    op.create_table(
        "tallies",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="tallies_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "key", name="tallies_pk"),
    )
    op.create_table(
        "analyses",
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("entry", sa.Integer(), nullable=False),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("look", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("cut_counter", sa.Integer(), nullable=False),
        sa.Column("cut_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("design_version", sa.Integer(), nullable=False),
        sa.Column("design_hash", sa.Text(), nullable=False),
        sa.Column("release", sa.Integer(), nullable=True),
        sa.Column("job", sa.Integer(), nullable=True),
        sa.Column("stage", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="analyses_job_fk"),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name="analyses_trial_fk"),
        sa.PrimaryKeyConstraint("trial", "entry", name="analyses_pk"),
        sa.UniqueConstraint("trial", "id", name="analyses_trial_id_uq"),
    )
    op.create_index("analyses_trial_stage_ix", "analyses", ["trial", "stage"], unique=False)
