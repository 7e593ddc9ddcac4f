"""Reports."""

import sqlalchemy as sa

from migrations.first.simulations import create_table

APPEND_ONLY: tuple[str, ...] = ("reports", "report_results", "report_files")


def create() -> None:
    create_table(
        "reports",
        ("entry",),
        {"entry": sa.Integer, "id": sa.Integer, "kind": sa.Text, "at": sa.DateTime(timezone=True)}
        | {"coded": sa.Boolean, "job": sa.Integer},
        *(sa.Column(name, sa.Integer) for name in ("analysis", "since", "simulation")),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="reports_job_fk"),
        sa.UniqueConstraint("trial", "id", name="reports_trial_id_uq"),
    )
    create_table(
        "report_results",
        ("entry",),
        {"entry": sa.Integer, "report": sa.Integer, "at": sa.DateTime(timezone=True), "hashes": sa.Text},
        sa.UniqueConstraint("trial", "report", name="report_results_trial_report_uq"),
    )
    create_table(
        "report_files", ("report", "format"), {"report": sa.Integer, "format": sa.Text, "content": sa.LargeBinary}
    )
