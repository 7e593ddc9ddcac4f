"""Sending the notices that are due, at least once each. It needs no broker."""

import logging
from datetime import timedelta

import orjson
from sqlalchemy import select

from app.conduct.history import Record
from app.conduct.service import Service
from app.conduct.tables.access import notices, webhooks
from app.conduct.webhooks import signing_secret
from app.infra import senders

FIRST_WAIT, LONGEST_WAIT = timedelta(minutes=1), timedelta(hours=1)
MAX_ATTEMPTS = 78  # About three days.
BATCH = 100

log = logging.getLogger(__name__)


class WithdrawnError(Exception):
    """The address is no longer allowed."""


def send_due(service: Service) -> None:
    query = select(notices).where(notices.c.due <= service.sources.now()).order_by(notices.c.due).limit(BATCH)
    with service.database.read() as connection:
        due = connection.execute(query).mappings().all()
    for notice in due:
        if _claim(service, notice):
            _attempt(service, notice)


def _claim(service: Service, notice: Record) -> bool:
    """Book the next attempt before making this one: only one worker succeeds, and its death loses nothing."""
    attempts = notice["attempts"] + 1
    wait = min(FIRST_WAIT * 2 ** min(notice["attempts"], 10), LONGEST_WAIT)
    due = service.sources.now() + wait if attempts < MAX_ATTEMPTS else None
    take = notices.update().filter_by(id=notice["id"], attempts=notice["attempts"], sent_at=None)
    with service.database.write() as connection:
        return bool(connection.execute(take.values(attempts=attempts, due=due)).rowcount)


def _attempt(service: Service, notice: Record) -> None:
    result: dict[str, object]
    try:
        _send(service, notice)
        result = {"due": None, "error": None, "sent_at": service.sources.now()}
    except Exception as error:  # Whatever a receiver does, the other notices go on.
        result = {"error": type(error).__name__, **({"due": None} if isinstance(error, WithdrawnError) else {})}
        log.warning("notice not sent", extra={"fields": {"notice": notice["id"], "error": result["error"]}})
    with service.database.write() as connection:
        connection.execute(notices.update().filter_by(id=notice["id"]), result)


def _send(service: Service, notice: Record) -> None:
    settings, address, message = service.settings, notice["address"], service.key.decrypt(notice["message"])
    if notice["webhook"] is None:
        if not settings.may_mail(address):
            raise WithdrawnError
        senders.send_mail(settings, address, notice["id"], **orjson.loads(message))
        return
    with service.database.read() as connection:
        query = select(webhooks.c.removed_at).filter_by(trial=notice["trial"], entry=notice["webhook"])
        if connection.scalar(query) or not settings.may_call(address):
            raise WithdrawnError
    secret = signing_secret(service, notice["trial"], notice["webhook"])
    senders.call_webhook(address, notice["id"], message, secret, service.sources.now())
