"""A test trial played through the REST API, with the simulator's virtual participants."""

import time
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

import numpy as np

from app.cli.client import Client, RefusedError
from app.design import Design
from app.errors import InputError
from app.simulation.arrivals import Arrivals
from app.simulation.scenarios import Scenario
from app.simulation.streams import Streams
from app.simulation.truth import Truth
from app.stats.factors import SITE

STEP_DAYS = 7
PATIENCE_SECONDS = 120


class Rehearsal:
    """For a design whose looks count outcomes and need no approval, and whose factors have levels."""

    def __init__(self, admin: Client, design: Design, scenario: Scenario, seed: int) -> None:
        self.admin, self.design, self.scenario = admin, design, scenario
        streams = Streams(seed, range(1))
        self._truth = Truth(design, scenario, streams)
        self._arrivals = Arrivals(design, scenario, self._truth, streams, {SITE, *design.factors})
        self._luck = streams.uniform("rehearsal", design.max_participants)
        self._awaited: list[tuple[float, dict[str, Any]]] = []
        self.day = self.randomized = self.reported = 0

        admin.post("/trials", id=admin.trial, mode="test", design=design.document)
        sites = [f"site-{number + 1}" for number in range(scenario.sites)]
        for site in sites:
            admin.post("sites", id=site, time_zone="UTC")
        self.sites = [self._holder("site", site) for site in sites]
        self.edc, self.statistician = self._holder("edc"), self._holder("statistician")
        self.statistician.post("activate")

    def play(self) -> Iterator[dict[str, Any] | None]:
        """Yields after each step: the look that the worker has released in it, if any."""
        seen = 0
        while True:
            self.day += STEP_DAYS
            self.statistician.post("clock", advance_days=STEP_DAYS)
            self._randomize()
            self._report()
            limit = self.design.max_participants
            due = int(self.design.looks.reached(np.array(self.reported), limit)) + (self.reported == limit)
            look = self._released(seen := seen + 1) if due > seen else None
            yield look
            if look and look["ending"]:
                return

    def _holder(self, role: str, site: str | None = None) -> Client:
        token = self.admin.post("tokens", name=site or role, role=role, site=site)["token"]
        return Client(self.admin.http, self.admin.trial, token)

    def _randomize(self) -> None:
        design, arrivals = self.design, self._arrivals
        for index in range(self.randomized, int(np.searchsorted(arrivals.day[0], self.day))):
            participant, site = f"P{index + 1:04}", self.sites[arrivals.factors[SITE][0, index]]
            factors = {name: design.layout.levels(name)[arrivals.factors[name][0, index]] for name in design.factors}
            try:
                arm = site.post("allocations", participant=participant, factors=factors)["arm"]
            except RefusedError as error:
                if error.status == HTTPStatus.CONFLICT:
                    return
                raise
            self.randomized += 1
            name = design.primary_endpoint
            outcome = {"participant": participant, "endpoint": name, "value": self._value(name, index, arm)}
            self._awaited.append((self.day + (design.endpoints[name].due_days or 0), outcome))

    def _value(self, name: str, index: int, arm: str) -> Any:
        endpoint, at = self.design.endpoints[name], (slice(None), [index])
        profile, day = self._arrivals.profile[at], self._arrivals.day[at]
        parameter = self._truth.parameter(name, np.zeros(1, int), profile, self.design.layout.arms.index(arm), day)
        spread = self.scenario.behaviour(name).spread_in(self.design.layout.arms, self.design.layout.arms.index(arm))
        drawn = endpoint.generate(parameter, self._luck[at], spread)
        return endpoint.written(drawn.value.item(), 1.0 if drawn.exposure is None else drawn.exposure.item())

    def _report(self) -> None:
        if due := [outcome for day, outcome in self._awaited[self.reported :] if day <= self.day]:
            self.reported += self.edc.post("outcomes", outcomes=due)["accepted"]

    def _released(self, number: int) -> dict[str, Any]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            for listed in self.statistician.get("analyses", after=number - 1, limit=1)["items"]:
                if listed["review"] == "released":
                    look: dict[str, Any] = self.statistician.get(f"analyses/{listed['id']}")
                    return look
            time.sleep(0.1)
        raise InputError(f"look {number} was not released within {PATIENCE_SECONDS} seconds")
