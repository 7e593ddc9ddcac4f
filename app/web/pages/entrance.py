"""Accepting an invitation, and logging in and out."""

import re
from typing import Annotated
from urllib.parse import parse_qsl

import segno
from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from markupsafe import Markup

from app.api.routes.people import Acceptance, Invitation, LogIn
from app.conduct import accounts, sessions
from app.web import cookies, forms
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import Visit, anybody, needs

routes = router("")
Invited = Annotated[Visit, anybody("The invitation is the credential")]
_OWN_PATH = re.compile(r"/[a-z][!-\[\]-~]*")  # Never //host or /\host, which would lead elsewhere.
_CODE = Field("code", "Code from your authenticator", "code", "The six digits that the app shows now.")


@routes.api_route("/log-in", methods=FORM)
def log_in_page(visit: Annotated[Visit, anybody("It is the log-in")], next: str = "/") -> Response:
    onward = next if _OWN_PATH.fullmatch(next) else "/"

    def act(values: Values) -> Response:
        secret = sessions.log_in(visit.service, **dict(forms.checked(LogIn, values)))
        response: Response = RedirectResponse(onward, 303)
        if values["kept"]:
            token = cookies.token_for(visit.service, secret, visit.request.cookies.get(cookies.ROLE, ""))
            response = visit.show("resume", onward=onward, kept=parse_qsl(values["kept"]), token=token)
            cookies.keep(visit.request, response, cookies.SESSION, secret)
            return response
        return entered(visit.request, response, secret)

    fields = [Field("email", "E-mail address", "email"), Field("password", "Password", "password"), _CODE]
    fields.append(Field("kept", "", "hidden", optional=True))
    return forms.handle(visit, Form("Log in", "Log in", fields, None, template="log_in"), act)


def entered(request: Request, response: Response, secret: str) -> Response:
    cookies.keep(request, response, cookies.SESSION, secret)
    cookies.keep(request, response, cookies.ROLE, "")
    return response


@routes.post("/log-out")
def log_out_page(visit: Annotated[Visit, needs(None)]) -> Response:
    sessions.log_out(visit.service, actor=visit.actor)
    return entered(visit.request, visit.go("/log-in", "You have logged out."), "")


@routes.api_route("/invitation", methods=FORM)
def invitation_page(visit: Invited) -> Response:
    def act(values: Values) -> Response:
        invitation = forms.checked(Invitation, values).invitation
        opened = accounts.open_invitation(visit.service, invitation=invitation)
        return forms.show(visit, _set_up(invitation, opened["uri"]))

    intro = "Have your phone with you. You will need an authenticator app on it, each time that you log in."
    fields = [Field("invitation", "Invitation code", hint="It begins with eqi_, and is in your e-mail or link.")]
    return forms.handle(visit, Form("Accept your invitation", "Continue", fields, "/log-in", intro), act)


@routes.post("/invitation/accept")
def set_up_account_page(visit: Invited) -> Response:
    def act(values: Values) -> Response:
        accounts.accept_invitation(visit.service, **dict(forms.checked(Acceptance, values)))
        return visit.go("/log-in", "Your account is ready. Wait for the app's next code, then log in.")

    return forms.handle(visit, _set_up("", str(visit.typed.get("uri", ""))[:600]), act)


def _set_up(invitation: str, uri: str) -> Form:
    fields = [Field("invitation", "Invitation", "hidden", value=invitation), Field("uri", "", "hidden", value=uri)]
    fields += [Field("password", "Choose a password", "new-password", "12 characters or more."), _CODE]
    picture = segno.make_qr(uri).svg_inline(scale=4, light="#fff", title="QR code for your authenticator app")
    secret = dict(parse_qsl(uri.partition("?")[2])).get("secret", "")
    shown = {"picture": Markup(picture), "secret": " ".join(re.findall(".{1,4}", secret))}
    return Form("Set up your account", "Finish", fields, None, template="set_up", context=shown)
