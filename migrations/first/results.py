"""What a statistician asks for beside the analyses: simulations, calculations and reports."""

from sqlalchemy import Boolean, Integer, LargeBinary, Text

from migrations.first.building import MOMENT, recorded_table, table

APPEND_ONLY = ["simulation_results", "reports", "report_results", "report_files"]


def create() -> None:
    recorded_table(
        "simulations",
        {"id": Integer, "at": MOMENT, "design_hash": Text, "design": Text, "scenarios": Text, "trials": Integer}
        | {"seed": Text, "examples": Integer, "observed": Boolean, "shards": Integer, "cancelled": Boolean},
        unique=[["trial", "id"]],
    )
    recorded_table(
        "simulation_results", {"simulation": Integer, "at": MOMENT, "result": Text}, unique=[["trial", "simulation"]]
    )
    table(
        "shards",
        ["trial", "simulation", "number"],
        {"trial": Text, "simulation": Integer, "number": Integer, "job": Integer, "summary": Text},
        refers_to=["jobs", "trials"],
    )
    recorded_table(
        "calculations",
        {"id": Integer, "at": MOMENT, "method": Text, "request": Text, "job": Integer, "result": Text},
        refers_to=["jobs"],
        unique=[["trial", "id"]],
    )
    recorded_table(
        "reports",
        {"id": Integer, "kind": Text, "at": MOMENT, "coded": Boolean, "job": Integer},
        optional={"analysis": Integer, "since": Integer, "simulation": Integer},
        refers_to=["jobs"],
        unique=[["trial", "id"]],
    )
    recorded_table("report_results", {"report": Integer, "at": MOMENT, "hashes": Text}, unique=[["trial", "report"]])
    table(
        "report_files",
        ["trial", "report", "format"],
        {"trial": Text, "report": Integer, "format": Text, "content": LargeBinary},
        refers_to=["trials"],
    )
