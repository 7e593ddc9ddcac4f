"""What follows from the history."""

from sqlalchemy import Integer, Text

from migrations.first.building import MOMENT, table

APPEND_ONLY: list[str] = []


def create() -> None:
    table(
        "digests",
        ["trial"],
        {"trial": Text, "counter": Integer, "design_version": Integer, "accrual": Text},
        refers_to=["trials"],
    )
    table(
        "awaited",
        ["trial", "participant", "series"],
        {"trial": Text, "participant": Text, "series": Text, "site": Text, "due_at": MOMENT},
        refers_to=["trials"],
        indexes=[["trial", "site", "due_at", "participant", "series"]],
    )
    table(
        "stretches",
        ["trial", "block", "action"],
        {"trial": Text, "block": Integer, "action": Text, "actors": Text, "first": Integer, "last": Integer}
        | {"first_at": Text, "last_at": Text},
        refers_to=["trials"],
    )
    table(
        "verifications", ["trial", "job"], {"trial": Text, "job": Integer, "result": Text}, refers_to=["jobs", "trials"]
    )
