"""Trials, their participants, their analyses and jobs."""

from alembic import op
from sqlalchemy import Boolean, Date, Double, Integer, Text, text

from migrations.first.building import MOMENT, recorded_table, table

APPEND_ONLY = ["audit", "designs", "releases", "allocations", "outcomes", "events", "runs", "alerts", "rechecks"]


def create() -> None:
    table("heartbeats", ["process"], {"process": Text, "at": MOMENT})
    table("retired_keys", ["number"], {"number": Integer, "sealed": Text})
    table(
        "trials",
        ["id"],
        {"id": Text, "entry": Integer, "mode": Text, "design_version": Integer, "clock_days": Double}
        | {"counter": Integer, "head": Text, "changed_at": MOMENT, "allocations": Integer, "participants": Integer}
        | {"outcomes": Integer, "by_arm": Text, "conditions": Integer, "checked_counter": Integer},
        optional={"release": Integer, "activated_at": MOMENT, "began_at": MOMENT, "locked_at": MOMENT}
        | {"unblinded_at": MOMENT, "secret": Text, "secret_hash": Text, "backdated_at": MOMENT, "next_due": MOMENT},
    )
    table(
        "audit",
        ["trial", "number"],
        {"trial": Text, "number": Integer, "at": Text, "actor": Text, "action": Text, "content": Text, "hash": Text},
        refers_to=["trials"],
    )
    recorded_table(
        "designs",
        {"version": Integer, "document": Text, "hash": Text, "at": MOMENT, "closed": Text, "earlier_factors": Text},
        optional={"reason": Text},
        unique=[["trial", "version"]],
    )
    recorded_table(
        "sites",
        {"id": Text, "number": Integer, "time_zone": Text, "status": Text, "design_version": Integer, "domains": Text},
        optional={"max_participants": Integer},
        unique=[["trial", "id"]],
    )
    recorded_table(
        "releases",
        {"number": Integer, "at": MOMENT, "cause": Text, "design_version": Integer, "state": Text},
        optional={"analysis": Integer, "arm": Text},
        unique=[["trial", "number"]],
    )
    recorded_table(
        "allocations",
        {"number": Integer, "participant": Text, "domain": Text, "line": Integer, "site": Text, "factors": Text}
        | {"randomized_at": MOMENT, "design_version": Integer, "release": Integer, "probabilities": Text}
        | {"draws": Text, "origin": Text, "confirmed": Boolean, "no_kit": Text, "participant_key": Text},
        optional={"arm": Text, "kit": Text, "identity": Text},
        unique=[["trial", "number"], ["trial", "participant_key", "domain", "line"]],
        indexes=[["trial", "identity"], ["trial", "site", "number", "participant_key"]],
    )
    recorded_table(
        "outcomes",
        {"participant": Text, "endpoint": Text, "visit": Text, "version": Integer, "value": Text}
        | {"received_at": MOMENT},
        optional={"observed_at": MOMENT, "recorded_at": MOMENT},
        unique=[["trial", "participant", "endpoint", "visit", "version"]],
    )
    table("tallies", ["trial", "key"], {"trial": Text, "key": Text, "value": Text}, refers_to=["trials"])
    recorded_table(
        "events",
        {"participant": Text, "site": Text, "kind": Text, "happened_at": MOMENT, "at": MOMENT, "actor": Text}
        | {"reason": Text, "details": Text},
        indexes=[["trial", "participant"]],
    )
    recorded_table(
        "kits",
        {"code": Text, "arm": Text, "lot": Text, "expires_on": Date, "rank": Double, "status": Text},
        optional={"site": Text, "participant": Text},
        unique=[["trial", "code"]],
        indexes=[["trial", "site", "status", "arm", "rank"], ["trial", "lot", "arm", "code"]],
    )
    op.create_index("kits_trial_site_code_ix", "kits", ["trial", "site", "code"], postgresql_where=text("code > ''"))
    recorded_table(
        "envelopes",
        {"number": Integer, "site": Text, "domain": Text, "probabilities": Text, "draw": Double, "arm": Text}
        | {"status": Text},
        optional={"kit": Text, "participant": Text},
        unique=[["trial", "number"]],
    )
    recorded_table(
        "pauses",
        {"kind": Text, "starts_at": MOMENT, "actor": Text, "reason": Text},
        optional={"site": Text, "arm": Text, "ends_at": MOMENT, "lifted": Integer, "lifted_at": MOMENT},
    )
    table(
        "jobs",
        ["id"],
        {"id": Integer, "kind": Text, "arguments": Text, "status": Text, "attempt": Integer, "deadline": MOMENT},
        optional={"trial": Text, "error": Text},
        refers_to=["trials"],
        indexes=[["status", "deadline"]],
        serial=True,
    )
    recorded_table(
        "analyses",
        {"id": Integer, "kind": Text, "look": Text, "cut_counter": Integer, "cut_at": MOMENT}
        | {"design_version": Integer, "design_hash": Text},
        optional={"reason": Text, "release": Integer, "job": Integer, "stage": Text},
        refers_to=["jobs"],
        unique=[["trial", "id"]],
        indexes=[["trial", "stage"]],
    )
    recorded_table(
        "runs",
        {"analysis": Integer, "number": Integer, "at": MOMENT, "seed": Text, "precision": Text, "versions": Text}
        | {"proposal": Text, "results": Text},
        optional={"reproduced": Boolean},
        unique=[["trial", "analysis", "number"]],
    )
    recorded_table("alerts", {"at": MOMENT, "kind": Text, "detail": Text}, optional={"analysis": Integer})
    recorded_table("rechecks", {"id": Integer, "at": MOMENT, "cut_counter": Integer, "changed": Boolean, "looks": Text})
