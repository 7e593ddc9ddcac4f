"""The browser's cookies, and the token that ties a form to them."""

import hmac
import secrets

from fastapi import Request, Response

from app.conduct.service import Service

SESSION, ROLE, NEWS = "equipoise_session", "equipoise_role", "equipoise_news"
TOKEN_FIELD = "_token"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def keep(request: Request, response: Response, name: str, value: str) -> None:
    """An empty value removes the cookie. It travels without TLS only within one machine."""
    encrypted = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    secure = encrypted or request.url.hostname not in _LOOPBACK
    response.set_cookie(name, value, None if value else 0, secure=secure, httponly=True, samesite="lax")


def session_of(request: Request) -> str:
    """Until somebody logs in it is a random value, which serves only to protect the log-in form."""
    if not request.cookies.get(SESSION) and not hasattr(request.state, "stranger"):
        request.state.stranger = secrets.token_urlsafe(32)
    return request.cookies.get(SESSION) or str(request.state.stranger)


def form_token(request: Request) -> str:
    return token_for(request.app.state.service, session_of(request), request.cookies.get(ROLE, ""))


def token_for(service: Service, session: str, role: str) -> str:
    """It covers the chosen role too, so a form that was opened for one site cannot be sent for another."""
    return service.key.derive(f"form:{session}:{role}").hex()


def is_own_form(request: Request, token: object) -> bool:
    same_origin = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    return same_origin and hmac.compare_digest(str(token).encode(), form_token(request).encode())
