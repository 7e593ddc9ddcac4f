"""Who may act, what they signed and saw, and the notices to them."""

from sqlalchemy import Boolean, Integer, Text

from migrations.first.building import MOMENT, recorded_table, table

APPEND_ONLY = ["access_log", "signatures", "locks"]


def create() -> None:
    table(
        "accounts",
        ["email"],
        {"email": Text, "name": Text, "administrator": Boolean, "epoch": Integer, "invited_at": MOMENT}
        | {"code_step": Integer, "failures": Integer, "expires_at": MOMENT},
        optional={"invitation_hash": Text, "password_hash": Text, "authenticator": Text, "locked_until": MOMENT},
        unique=[["invitation_hash"]],
    )
    table(
        "sessions",
        ["hash"],
        {"hash": Text, "account": Text, "opened_at": MOMENT, "seen_at": MOMENT, "has_signed": Boolean},
        refers_to=["accounts"],
        indexes=[["account"]],
    )
    table(
        "grants",
        ["id"],
        {"id": Text, "name": Text, "role": Text, "created_at": MOMENT, "granted_by": Text, "needs_approval": Boolean},
        optional={"trial": Text, "entry": Integer, "account": Text, "token_hash": Text, "site": Text}
        | {"ends_at": MOMENT, "revoked_at": MOMENT, "approved_by": Text, "approved_at": MOMENT}
        | {"approved_epoch": Integer, "training": Text, "trained_at": MOMENT},
        refers_to=["accounts", "trials", "sites"],
        unique=[["token_hash"], ["trial", "entry"]],
        indexes=[["account"]],
    )
    table(
        "access_log",
        ["number"],
        {"number": Integer, "trial": Text, "at": Text, "actor": Text, "action": Text, "content": Text, "hash": Text},
        indexes=[["trial", "number"]],
    )
    recorded_table(
        "signatures",
        {"account": Text, "name": Text, "role": Text, "at": MOMENT, "meaning": Text, "record_table": Text}
        | {"record_entry": Integer, "record_hash": Text},
    )
    recorded_table(
        "locks",
        {"step": Text, "at": MOMENT, "actor": Text, "identity": Text, "reason": Text, "head": Text, "checks": Text},
        optional={"arm": Text},
    )
    recorded_table(
        "disclosures",
        {"who": Text, "at": MOMENT, "circumstances": Text},
        optional={"participant": Text, "impact": Text},
    )
    recorded_table("webhooks", {"url": Text}, optional={"removed_at": MOMENT})
    table(
        "notices",
        ["id"],
        {"id": Text, "event": Text, "address": Text, "message": Text, "created_at": MOMENT, "attempts": Integer},
        optional={"trial": Text, "webhook": Integer, "due": MOMENT, "sent_at": MOMENT, "error": Text},
        refers_to=["trials"],
        indexes=[["due"], ["trial"]],
    )
