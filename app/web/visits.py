"""A page's request. It passes the API's guard, with a cookie in place of the header."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import cached_property
from typing import Annotated, Any
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from fastapi import Depends, HTTPException, Request, Response, Security
from fastapi.responses import RedirectResponse
from sqlalchemy import ColumnElement, Select
from starlette.datastructures import FormData

from app.api.calls import Call, Guard, public
from app.api.routing import MAX_BODY_BYTES
from app.conduct import pauses, trials
from app.conduct.errors import ConflictError, ForbiddenError, NotFoundError
from app.conduct.history import Record
from app.conduct.in_force import design_of, sites_of
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.design import Design
from app.edc.readers import MAX_BYTES
from app.web import cookies, navigation
from app.web.rendering import render

ROWS = 50
STALE = (
    "Nothing was saved, because the form is out of date or came from another site. Open the page again. "
    "If this goes on, check that the browser accepts cookies and that the address begins with https."
)


class SeveralSitesError(ConflictError):
    """The person must first say which site they are working at."""


@dataclass(frozen=True)
class Visit(Call):
    request: Request
    typed: FormData

    @property
    def who(self) -> dict[str, Any]:
        """The arguments that every action on a trial takes."""
        return {"actor": self.actor, "trial": self.trial}

    @cached_property
    def summary(self) -> dict[str, Any]:
        return trials.summary(self.service, self.trial, self.actor.site)

    @cached_property
    def design(self) -> Design:
        """The version that the reader runs under. It names the arms."""
        with self.service.database.read() as connection:
            return design_of(connection, self.trial, self.summary["design_version"])

    @cached_property
    def sites(self) -> dict[str, Record]:
        with self.service.database.read() as connection:
            found = sites_of(connection, self.trial)
        return {name: found[name] for name in sorted(found) if self.actor.site in (None, name)}

    @cached_property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.sites[self.actor.site]["time_zone"]) if self.actor.site else UTC

    @property
    def knows_arms(self) -> bool:
        """Whether the reader may name an arm."""
        return pauses.knows_arms(self.actor, self.design)

    def may(self, permission: str) -> bool:
        return self.actor.holds(Permission(permission))

    def url(self, path: str = "", **query: object) -> str:
        """A path that does not begin with a slash is within the trial."""
        whole = path if path.startswith("/") else f"/trials/{self.trial}/{path}".rstrip("/")
        asked = urlencode({name: value for name, value in query.items() if value is not None})
        return quote(whole, safe="/@") + f"?{asked}" * bool(asked)

    def go(self, path: str = "", news: str = "", **query: object) -> Response:
        """Redirect, so that reloading repeats nothing. `news` is shown once, and never names an arm."""
        response = RedirectResponse(self.url(path, **query), 303)
        if news:
            cookies.keep(self.request, response, cookies.NEWS, quote(news))
        return response

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        frame = {"visit": self, "url": self.url, "may": self.may, "menu": navigation.menu(self)}
        frame |= {"trial": self.summary if self.trial else None, "zone": self.zone, "section": navigation.section(self)}
        return render(self.request, template, status, frame | values)

    def newest(self, query: Select[*tuple[Any, ...]], key: ColumnElement[Any], after: int | None) -> Mapping[str, Any]:
        return page(self.service, query, key, after, ROWS, newest_first=True)

    def rows(self, query: Select[*tuple[Any, ...]]) -> list[dict[str, Any]]:
        with self.service.database.read() as connection:
            return [dict(row) for row in connection.execute(query).mappings()]

    def one(self, query: Select[*tuple[Any, ...]], noun: str) -> dict[str, Any]:
        for row in self.rows(query):
            return row
        raise NotFoundError(f"There is no such {noun}.")


class PageGuard(Guard):
    def __call__(self, request: Request) -> Call:
        try:
            return super().__call__(request)
        except ConflictError as error:
            raise SeveralSitesError from error

    def secret(self, request: Request) -> str:
        return super().secret(request) if _by_header(request) else request.cookies.get(cookies.SESSION, "")

    def role(self, request: Request) -> str | None:
        trial, _, grant = request.cookies.get(cookies.ROLE, "").partition(":")
        return grant if trial == request.path_params.get("trial") else None


def needs(permission: Permission | None) -> Any:
    """A `Visit` by somebody who has the permission or, with None, by anybody who is logged in."""
    return _visit(Security(PageGuard(permission)), guarded=True)


def anybody(why: str) -> Any:
    return _visit(public(why), guarded=False)


def _visit(guard: Any, *, guarded: bool) -> Any:
    async def visit(request: Request, call: Annotated[Call, guard]) -> AsyncIterator[Visit]:
        try:
            typed = await _read_form(request, call) if request.method == "POST" else FormData()
            # No other site can make a browser send a bearer token.
            exempt = request.method == "GET" or (guarded and _by_header(request))
            if not (exempt or cookies.is_own_form(request, typed.get(cookies.TOKEN_FIELD))):
                raise ForbiddenError(STALE)
            yield Visit(call.service, call.actor, call.trial, call.test, request, typed)
        finally:
            await request.close()

    return Depends(visit)


def _by_header(request: Request) -> bool:
    """A proxy's own basic authentication, which a browser sends by itself, does not count."""
    return request.headers.get("authorization", "").lower().startswith("bearer ")


async def _read_form(request: Request, call: Call) -> FormData:
    is_upload = request.headers.get("content-type", "").startswith("multipart/")
    if not (is_upload and call.actor.holds(Permission.IMPORT_OUTCOMES) and "content-length" in request.headers):
        await request.body()  # Within the API's limit.
    elif int(request.headers["content-length"]) > MAX_BYTES:
        raise HTTPException(413, f"A file has at most {MAX_BYTES // 1_000_000} MB.")
    return await request.form(max_files=1, max_part_size=MAX_BODY_BYTES)
