"""A trial's webhooks. The operator lists the URLs that may be called, and an administrator chooses among them."""

from typing import Any

from sqlalchemy import select

from app.conduct.errors import ConflictError, NotFoundError
from app.conduct.history import changing
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables.access import webhooks
from app.errors import InputError, Problem


def add_webhook(service: Service, *, actor: Actor, trial: str, url: str) -> dict[str, Any]:
    """Its row, with the secret by which the receiver knows our calls."""
    if not service.settings.may_call(url):
        raise InputError(Problem("the operator has not listed it in EQUIPOISE_WEBHOOK_URLS", "url"))
    with changing(service, trial, actor) as history:
        if history.connection.scalar(select(webhooks.c.entry).filter_by(trial=trial, url=url, removed_at=None)):
            raise ConflictError("The trial has this webhook already.")
        history.begin("webhook.added")
        row = history.add(webhooks, {"url": url, "removed_at": None})
    return row | {"secret": signing_secret(service, trial, row["entry"])}


def remove_webhook(service: Service, *, actor: Actor, trial: str, webhook: int, reason: str) -> dict[str, Any]:
    with changing(service, trial, actor) as history:
        row = history.connection.execute(select(webhooks).filter_by(trial=trial, entry=webhook)).mappings().first()
        if row is None:
            raise NotFoundError(f"The trial has no webhook {webhook}.")
        if row["removed_at"] is None:
            history.begin("webhook.removed", reason=reason)
            history.change(webhooks, row, removed_at=history.now)
        return dict(row, removed_at=row["removed_at"] or history.now)


def signing_secret(service: Service, trial: str, webhook: int) -> str:
    """Derived, so that neither the database nor an export holds it."""
    return service.key.derive(f"webhook:{trial}:{webhook}").hex()
