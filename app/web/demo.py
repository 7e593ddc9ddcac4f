"""Entering as any role, with no password. Only `equipoise demo` adds these pages: no setting can."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import FastAPI, Response

from app.conduct import accounts, sessions
from app.conduct.errors import NotFoundError
from app.conduct.roles import Role
from app.web.pages.entrance import entered
from app.web.pages.home import landing
from app.web.routing import FORM, router
from app.web.visits import Visit, anybody

TASKS = {
    Role.SITE: "Randomizes, prints the confirmation, and enters outcomes. Try it at a phone's width.",
    Role.INVESTIGATOR: "Does what site staff do, and can unblind one participant in an emergency.",
    Role.PHARMACIST: "Receives, removes and replaces kits.",
    Role.STATISTICIAN: "Sees everything. Runs analyses, edits and simulates the design, and writes reports.",
    Role.DSMB: "Reads the closed report, signs or rejects a release, and can pause an arm.",
    Role.COORDINATOR: "Blinded. Manages sites, imports files, and chases overdue outcomes.",
    Role.AUDITOR: "Blinded. Searches and verifies the audit log.",
    Role.ADMIN: "Creates trials, sites and accounts, and sees no participant.",
}


def add_demo(app: FastAPI, addresses: Mapping[Role, str], trials: Mapping[str, str]) -> None:
    """`addresses` has each role's account, and `trials` a label for each trial."""
    routes = router("")

    @routes.api_route("/demo", methods=FORM)
    def demo_page(visit: Annotated[Visit, anybody("The demo holds nothing real")]) -> Response:
        if visit.request.method == "GET":
            return visit.show("demo", tasks=TASKS, trials=trials)
        role, _, trial = str(visit.typed.get("as")).partition(":")
        if role not in TASKS or trial not in trials:
            raise NotFoundError("The demo has no such role or trial.")
        with visit.service.database.write() as connection:
            secret = sessions.open_session(visit.service, connection, accounts.find(connection, addresses[Role(role)]))
        return entered(visit.request, visit.go(landing(visit, trial, role)), secret)

    app.state.demo = True
    app.include_router(routes)
