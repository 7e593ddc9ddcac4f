"""What the demo's pages show: an account for each role, reports, and a second trial that is still recruiting."""

import secrets
from datetime import date
from typing import Any

import numpy as np
import pyotp
from fastapi import FastAPI
from pydantic import SecretStr

from app.api.main import create_app
from app.conduct import accounts, allocations, grants, kits, outcomes, simulations, sites, trials
from app.conduct.roles import AT_A_SITE, Actor, Role
from app.conduct.service import Service
from app.design import Design
from app.reports import archive
from app.simulation.scenarios import Scenarios
from app.web.demo import TASKS, add_demo
from app.web.rendering import ROLES

PLAYED, RECRUITING = "demo", "demo-2"
SITES = ("site-1", "site-2", "site-3")
WEEKS, EACH_WEEK, KITS = 13, 20, 70
UNREPORTED = 0.06
ADDRESSES = {role: f"{role}@demo.invalid" for role in TASKS}
_DEMO = Actor("demo")


class Showcase:
    service: Service

    def build(self, service: Service) -> FastAPI:
        self.service, app = service, create_app(service)
        add_demo(app, ADDRESSES, {RECRUITING: "Recruiting", PLAYED: "Finished"})
        return app

    def furnish(self, design: Design, scenarios: Scenarios, truth: str) -> None:
        """Once the first trial has been played."""
        service = self.service
        self._recruit(design, scenarios.complete(truth).truth[design.primary_endpoint])
        for role, email in ADDRESSES.items():
            self._enrol(role, email)
            terms: dict[str, Any] = {"account": email, "site": SITES[0] if role in AT_A_SITE else None}
            for trial in (PLAYED, RECRUITING) if role != Role.ADMIN else ():
                grants.grant_role(service, actor=_DEMO, trial=trial, role=role, ends_at=None, **terms)
        for kind in ("open", "closed"):
            archive.request(service, actor=_DEMO, trial=PLAYED, kind=kind)
        simulations.request(service, actor=_DEMO, trial=PLAYED, scenarios=scenarios.document, trials=100, seed=1)

    def _enrol(self, role: Role, email: str) -> None:
        service, terms = self.service, {"name": f"Demo {ROLES[role]}", "email": email}
        invited = accounts.invite(service, actor=_DEMO, **terms, administrator=role == Role.ADMIN, valid_days=30)
        secret = accounts.open_invitation(service, invitation=invited["invitation"])["secret"]
        password, code = SecretStr(secrets.token_urlsafe()), pyotp.TOTP(secret).at(service.sources.now())
        accounts.accept_invitation(service, invitation=invited["invitation"], password=password, code=code)

    def _recruit(self, design: Design, rates: dict[str, Any]) -> None:
        """Double-blind, with a release that waits for a signature and a few outcomes that are overdue."""
        service, chance, endpoint = self.service, np.random.default_rng(1), design.primary_endpoint
        changes = {"title": "Two drugs against placebo", "blinding": "double", "review": "all"}
        document: dict[str, Any] = (
            design.document | changes | {"arms": [{"id": "placebo", "control": True}, *design.document["arms"][1:]]}
        )
        rates = dict(zip((arm["id"] for arm in document["arms"]), rates.values(), strict=True))
        trials.create_trial(service, actor=_DEMO, trial=RECRUITING, mode="test", document=document)
        given: dict[str, str] = {}
        for site in SITES:
            sites.add_site(service, actor=_DEMO, trial=RECRUITING, site=site, time_zone="Europe/London")
            expiry, counts = date(service.sources.now().year + 3, 12, 31), dict.fromkeys(rates, KITS)
            lot = kits.add_list(
                service, actor=_DEMO, trial=RECRUITING, lot=f"L-{site}", expires_on=expiry, counts=counts, site=site
            )
            given |= {kit["code"]: kit["arm"] for kit in lot}
        trials.activate(service, actor=_DEMO, trial=RECRUITING)
        weeks: list[list[dict[str, object]]] = []
        for week in range(WEEKS):
            weeks.append([])
            for number in range(week * EACH_WEEK, (week + 1) * EACH_WEEK):
                trials.advance_clock(service, actor=_DEMO, trial=RECRUITING, days=chance.exponential(7 / EACH_WEEK))
                nurse, name = Actor("demo", Role.SITE, SITES[chance.integers(len(SITES))]), f"P{number + 1:04}"
                factors = {each: str(chance.choice(design.layout.levels(each))) for each in design.factors}
                row, _ = allocations.allocate(service, actor=nurse, trial=RECRUITING, participant=name, factors=factors)
                if chance.random() > UNREPORTED:
                    value = int(chance.random() < rates[given[row["kit"]]])
                    weeks[-1].append({"participant": name, "endpoint": endpoint, "value": value})
            if week >= 4:
                outcomes.post_outcomes(service, actor=_DEMO, trial=RECRUITING, rows=weeks[week - 4])
