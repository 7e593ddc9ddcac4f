"""Templates, and the way that they write times, names and numbers. Everything is escaped."""

from collections.abc import Mapping
from datetime import UTC, datetime
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import unquote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from app.reports import wording
from app.web import cookies

ASSETS = {each.name: each.read_bytes() for each in files("app.web").joinpath("static").iterdir()}
_VERSIONS = {name: sha256(content).hexdigest()[:12] for name, content in ASSETS.items()}
ROLES = {
    "site": "Site staff",
    "investigator": "Investigator",
    "pharmacist": "Pharmacist",
    "coordinator": "Coordinator",
    "statistician": "Statistician",
    "dsmb": "DSMB member",
    "auditor": "Auditor",
    "admin": "Administrator",
    "edc": "EDC system",
}
_TONES = {
    "good": ("open", "active", "approved", "done", "released", "in_stock", "success", "passed"),
    "wait": ("paused", "pending", "queried", "invited", "draft", "waiting", "queued", "running", "overdue"),
    "bad": ("failed", "held", "rejected", "revoked", "expired", "dropped", "removed", "locked"),
}


def words(name: object) -> str:
    """A name from the design or the program, as a label."""
    return wording.capital(wording.plain(str(name)))


def sentence(text: str) -> str:
    return wording.capital(text) + "." * (not text.endswith((".", "?")))


def plain_number(value: object) -> str:
    """As it was given, without rounding."""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


@pass_context
def _when(context: Context, moment: datetime | str | None, form: str = "%b %Y, %H:%M %Z") -> str:
    if moment is None:
        return wording.NONE
    local = (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(context["zone"])
    return f"{local.day} {local:{form}}"


_TEMPLATES = Environment(
    loader=PackageLoader("app.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "when": _when,
    "words": words,
    "sentence": sentence,
    "given": plain_number,
    "role": ROLES.__getitem__,
    "whole": "{:,}".format,
    "percent": wording.percent,
    "counted": lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
    "tone": lambda status: next((tone for tone, own in _TONES.items() if status in own), "plain"),
}
_TEMPLATES.globals |= {"asset": lambda name: f"/static/{name}?v={_VERSIONS[name]}", "NONE": wording.NONE}


def render(request: Request, template: str, status: int, values: Mapping[str, Any]) -> Response:
    news = unquote(request.cookies.get(cookies.NEWS, ""))
    frame = {"request": request, "token": cookies.form_token(request), "news": news, "zone": UTC}
    frame |= {"visit": None, "trial": None, "menu": {}, "demo": getattr(request.app.state, "demo", False)}
    response = HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(frame | dict(values)), status)
    if news:
        cookies.keep(request, response, cookies.NEWS, "")
    # A form from another site arrives without the cookie, and must not replace it.
    if request.method == "GET" and not request.cookies.get(cookies.SESSION):
        cookies.keep(request, response, cookies.SESSION, cookies.session_of(request))
    return response
