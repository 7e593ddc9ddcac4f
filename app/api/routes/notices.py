"""Webhooks, and how the notices fared."""

from datetime import datetime
from typing import Annotated

from fastapi import Response
from pydantic import BaseModel, Field
from sqlalchemy import select

from app.api.calls import After, AfterId, Answer, Call, Key, Limit, Page, allow, router
from app.conduct import notices, webhooks
from app.conduct.inputs import Input, Reason, Reasoned
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.conduct.tables import access

routes = router("Notices")
Admin = Annotated[Call, allow(Permission.ADMINISTER_TRIAL)]


class NewWebhook(Input):
    url: Reason


class ListedWebhook(BaseModel):
    entry: int
    url: str
    removed_at: datetime | None


class Webhook(ListedWebhook, Answer):
    secret: str | None = Field(None, description="Shown this once")


class Notice(BaseModel):
    id: str
    event: str
    address: str
    created_at: datetime
    attempts: int
    due: datetime | None = Field(description="The next attempt")
    sent_at: datetime | None
    error: str | None


@routes.post("/trials/{trial}/webhooks", status_code=201, response_model=Webhook)
def add_webhook(call: Admin, body: NewWebhook) -> Response:
    return call.answer(
        Webhook, webhooks.add_webhook(call.service, actor=call.actor, trial=call.trial, url=body.url), 201
    )


@routes.get("/trials/{trial}/webhooks", response_model=Page[ListedWebhook])
def list_webhooks(call: Admin, after: After = None, limit: Limit = 100) -> Response:
    query = select(access.webhooks).filter_by(trial=call.trial)
    return call.answer(Page[ListedWebhook], page(call.service, query, access.webhooks.c.entry, after, limit))


@routes.post("/trials/{trial}/webhooks/{webhook}/remove", response_model=Webhook)
def remove_webhook(call: Admin, webhook: Key, body: Reasoned) -> Response:
    row = webhooks.remove_webhook(call.service, actor=call.actor, trial=call.trial, webhook=webhook, reason=body.reason)
    return call.answer(Webhook, row)


@routes.get("/trials/{trial}/notices", response_model=Page[Notice])
def list_notices(call: Admin, after: AfterId = None, limit: Limit = 100) -> Response:
    return call.answer(
        Page[Notice], page(call.service, notices.open_notices(call.trial), access.notices.c.id, after, limit)
    )


@routes.get("/notices", response_model=Page[Notice])
def list_account_notices(
    call: Annotated[Call, allow(Permission.ADMINISTER_SERVER)], after: AfterId = None, limit: Limit = 100
) -> Response:
    """Invitations and alerts about accounts."""
    return call.answer(Page[Notice], page(call.service, notices.open_notices(None), access.notices.c.id, after, limit))
