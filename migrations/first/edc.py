"""Mappings, uploaded files, and the connection to REDCap."""

from sqlalchemy import Boolean, Integer, LargeBinary, Text

from migrations.first.building import MOMENT, recorded_table, table

APPEND_ONLY = ["mappings"]


def create() -> None:
    recorded_table("mappings", {"id": Integer, "document": Text}, unique=[["trial", "id"]])
    table(
        "imports",
        ["trial", "id"],
        {"trial": Text, "id": Integer, "name": Text, "sha256": Text, "sender": Text, "received_at": MOMENT}
        | {"dry_run": Boolean, "options": Text},
        optional={"job": Integer, "as_of": MOMENT, "endpoints": Text, "counts": Text, "details": Text, "error": Text},
        refers_to=["jobs", "trials"],
    )
    table("uploads", ["id", "part"], {"id": Text, "part": Integer, "at": MOMENT, "content": LargeBinary})
    table(
        "redcap",
        ["trial"],
        {"trial": Text, "settings": Text, "token": Text, "trigger_hash": Text, "noticed": Boolean}
        | {"next_pull": MOMENT},
        optional={"job": Integer, "began_at": MOMENT, "pulled_at": MOMENT, "reconciled_at": MOMENT, "error": Text}
        | {"last_pull": Text, "reconciliation": Text},
        refers_to=["jobs", "trials"],
    )
