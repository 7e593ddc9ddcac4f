"""Which events are told to whom. A notice is a fixed sentence, so it cannot carry an arm, a result or a user's text.

It is queued in the transaction of its event, and `delivery` sends it.
"""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import orjson
from sqlalchemy import Connection, Select, or_, select

from app.conduct.roles import UNBLINDED, Role
from app.conduct.service import Service
from app.conduct.tables.access import accounts, grants, notices, webhooks

OVERSIGHT = UNBLINDED | {Role.COORDINATOR, Role.ADMIN}
EVERYONE = frozenset(Role) - {Role.EDC}


@dataclass(frozen=True)
class Event:
    sentence: str
    audience: frozenset[Role]

    @property
    def confidential(self) -> bool:
        return self.audience <= UNBLINDED


# By audit action. Every analysis gives the same notice: one sent only for a review would itself be a result.
EVENTS = {
    "trial.activated": Event("The trial has been activated.", EVERYONE),
    "trial.paused": Event("Randomization has been paused.", EVERYONE),
    "trial.resumed": Event("A pause of the trial has ended.", EVERYONE),
    "trial.unblinded": Event("The trial has been unblinded.", EVERYONE),
    "site.paused": Event("A site has been paused.", OVERSIGHT),
    "site.resumed": Event("A pause of a site has ended.", OVERSIGHT),
    "design.amended": Event("The design has a new version.", OVERSIGHT),
    "participant.unblinded": Event("A participant was unblinded in an emergency.", OVERSIGHT),
    "blind.broken": Event("An accidental unblinding has been reported.", OVERSIGHT),
    "kit.expiring": Event("Kits at a site are about to expire.", OVERSIGHT),
    "role.requested": Event("A role waits for a second person's approval.", OVERSIGHT),
    "role.approved": Event("A role has been approved.", OVERSIGHT),
    "lock.set": Event("The database has been locked.", EVERYONE),
    "lock.unlock_requested": Event("An unlock of the database waits for a second person.", OVERSIGHT),
    "lock.lifted": Event("The database has been unlocked.", EVERYONE),
    "analysis.completed": Event("An analysis has ended. Log in to see it.", UNBLINDED),
    "analysis.failed": Event("An analysis has ended. Log in to see it.", UNBLINDED),
}


def announce(service: Service, connection: Connection, row: Mapping[str, Any], action: str, at: datetime) -> None:
    """Queue an event of the trial in `row` for the people in its audience, and for the trial's webhooks."""
    event, now, trial, test = EVENTS[action], service.sources.now(), row["id"], row["mode"] == "test"
    current = (grants.c.revoked_at.is_(None), or_(grants.c.ends_at.is_(None), grants.c.ends_at > now))
    usable = (or_(~grants.c.needs_approval, grants.c.approved_epoch == accounts.c.epoch), accounts.c.expires_at > now)
    people = select(accounts.c.email).join_from(grants, accounts).where(*current, *usable)
    people = people.where(grants.c.trial == trial, grants.c.role.in_(event.audience))
    subject = f"{'TEST ' * test}{trial}: {event.sentence}"
    text = f"{event.sentence}\n\nTrial: {trial}\nTime: {at:%Y-%m-%d %H:%M} UTC\n"
    mail(service, connection, connection.scalars(people).all(), action, subject, text, trial)
    if event.confidential:
        return
    body = {"event": action, "trial": trial, "test": test, "at": at, "text": event.sentence}
    hooks = select(webhooks.c.entry, webhooks.c.url).filter_by(trial=trial, removed_at=None)
    for webhook, url in connection.execute(hooks).all():
        _queue(service, connection, trial, action, url, webhook, orjson.dumps(body))


def mail(
    service: Service,
    connection: Connection,
    addresses: Iterable[str],
    event: str,
    subject: str,
    text: str,
    trial: str | None = None,
) -> None:
    """Queue an e-mail to those of the addresses that the operator allows."""
    for address in filter(service.settings.may_mail, set(addresses)):
        _queue(service, connection, trial, event, address, None, orjson.dumps({"subject": subject, "text": text}))


def open_notices(trial: str | None) -> Select[*tuple[Any, ...]]:
    confidential = [action for action, event in EVENTS.items() if event.confidential]
    return select(notices).filter_by(trial=trial).where(notices.c.event.not_in(confidential))


def _queue(
    service: Service,
    connection: Connection,
    trial: str | None,
    event: str,
    address: str,
    webhook: int | None,
    message: bytes,
) -> None:
    now = service.sources.now()
    notice = f"{now:%Y%m%d%H%M%S%f}-{secrets.token_hex(4)}"  # Ids sort by time, and their gaps tell nothing.
    row = {"id": notice, "trial": trial, "event": event, "address": address, "webhook": webhook}
    sealed = service.key.encrypt(message).decode()
    connection.execute(notices.insert(), row | {"message": sealed, "created_at": now, "due": now, "attempts": 0})
