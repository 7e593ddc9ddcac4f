"""Simulations."""

from typing import Any

import sqlalchemy as sa
from alembic import op

APPEND_ONLY: tuple[str, ...] = ("simulation_results",)


def create() -> None:
    create_table(
        "simulations",
        ("entry",),
        {"entry": sa.Integer, "id": sa.Integer, "at": sa.DateTime(timezone=True), "design_hash": sa.Text}
        | {"design": sa.Text, "scenarios": sa.Text, "trials": sa.Integer, "seed": sa.Text, "examples": sa.Integer}
        | {"observed": sa.Boolean, "shards": sa.Integer, "cancelled": sa.Boolean},
        sa.UniqueConstraint("trial", "id", name="simulations_trial_id_uq"),
    )
    create_table(
        "simulation_results",
        ("entry",),
        {"entry": sa.Integer, "simulation": sa.Integer, "at": sa.DateTime(timezone=True), "result": sa.Text},
        sa.UniqueConstraint("trial", "simulation", name="simulation_results_trial_simulation_uq"),
    )
    create_table(
        "shards",
        ("simulation", "number"),
        {"simulation": sa.Integer, "number": sa.Integer, "job": sa.Integer, "summary": sa.Text},
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="shards_job_fk"),
    )


def create_table(name: str, key: tuple[str, ...], columns: dict[str, Any], *more: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        *(sa.Column(column, kind, nullable=False) for column, kind in ({"trial": sa.Text} | columns).items()),
        sa.ForeignKeyConstraint(["trial"], ["trials.id"], name=f"{name}_trial_fk"),
        sa.PrimaryKeyConstraint("trial", *key, name=f"{name}_pk"),
        *more,
    )
