"""A person's trials, and their own account."""

from dataclasses import replace
from typing import Annotated

from fastapi import Response
from sqlalchemy import select

from app.api.routes.people import PasswordChange
from app.conduct import grants, sessions, tables, trials
from app.conduct.errors import NotFoundError
from app.conduct.roles import UNBLINDED, Role
from app.web import cookies, forms
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router("")
Person = Annotated[Visit, needs(None)]
HELD = ("active", "approved")


@routes.get("/")
def home_page(visit: Person) -> Response:
    profile = grants.profile(visit.service, visit.actor)
    roles = [each for each in profile["roles"] if each["status"] in (*HELD, "pending")]
    if profile["administrator"]:
        visit = replace(visit, actor=replace(visit.actor, role=Role.ADMIN))
        listed = visit.rows(select(tables.trials.c.id).order_by(tables.trials.c.id))
        roles = [{"id": None, "trial": row["id"], "role": "admin", "site": None, "status": "active"} for row in listed]
    cards = [each | {"about": trials.summary(visit.service, each["trial"], each["site"])} for each in roles]
    return visit.show("home", profile=profile, cards=cards)


@routes.post("/role")
def choose_role(visit: Person) -> Response:
    roles = grants.profile(visit.service, visit.actor)["roles"]
    chosen = next((each for each in roles if each["id"] == visit.typed.get("role") and each["status"] in HELD), None)
    if chosen is None:
        raise NotFoundError("You do not hold that role.")
    response = visit.go(landing(visit, chosen["trial"], chosen["role"]))
    several = sum(each["trial"] == chosen["trial"] and each["status"] in HELD for each in roles) > 1
    cookies.keep(visit.request, response, cookies.ROLE, f"{chosen['trial']}:{chosen['id']}" * several)
    return response


def landing(visit: Visit, trial: str, role: str) -> str:
    shows_results = role in UNBLINDED and trials.summary(visit.service, trial)["status"] != "draft"
    return f"/trials/{trial}" + "/results" * shows_results


@routes.get("/account")
def account_page(visit: Person) -> Response:
    return visit.show("account", profile=grants.profile(visit.service, visit.actor))


@routes.api_route("/account/password", methods=FORM)
def password_page(visit: Person) -> Response:
    def act(values: Values) -> Response:
        sessions.change_password(visit.service, actor=visit.actor, **dict(forms.checked(PasswordChange, values)))
        return visit.go("/account", "Your password is changed, and your other sessions have ended.")

    fields = [
        Field("password", "Present password", "password"),
        Field("new_password", "New password", "new-password", "12 characters or more."),
    ]
    return forms.handle(visit, Form("Change your password", "Change password", fields, "/account"), act)


@routes.get("/session")
def keep_session(_: Person) -> Response:
    """The script calls it while somebody is typing, which is not being idle."""
    return Response(status_code=204)
