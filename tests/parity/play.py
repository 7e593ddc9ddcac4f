"""One simulated trial, played again through the live API with the same participants, draws, precision and seeds."""

import itertools
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from app.api.main import create_app
from app.cli.init import initialise
from app.conduct.service import Sources, open_service
from app.design import read_design
from app.engine.assignment import PURPOSES
from app.infra.settings import Settings
from app.simulation.checks import read_scenarios
from app.simulation.traces import traced
from app.stats.posterior import SIMULATED
from tests.api.client import Trial, expect
from tests.api.fixtures import Outbox, TestClient
from workers.handlers import work_until_idle

EXAMPLES = sorted(path.parent for path in (Path(__file__).parents[2] / "examples").glob("*/design.yaml"))
START = datetime(2030, 1, 1, tzinfo=UTC)
INSTANT = 3e-6 / 86_400  # The service's clock counts microseconds.
COMPARED = ("quantities", "safety_quantities", "recomputed", "decisions", "allocation", "arms", "verdicts")


def check_parity(example, folder, looks, seed=1, afterwards=lambda trial: None):
    """Plays the example's last scenario. Gives the number of looks that were compared."""
    design = read_design((example / "design.yaml").read_text())
    document = read_scenarios((example / "scenarios.yaml").read_text(), design)
    scenario = document.complete(list(document.scenarios)[-1])
    played, expected = traced(design, scenario, seed, 0, looks)
    assert expected, "the simulated trial had no look"
    script = Script(design, played)
    settings = Settings(data_dir=folder)
    admin = initialise(settings, admin="Root")
    service = open_service(settings, broker=Outbox(), sources=script.sources)
    # Kits do not concern the engine, and a release can only be late if it waits for somebody.
    changes = {"blinding": "open"} | ({"review": "all"} if scenario.release_delay_days else {})
    try:
        with TestClient(create_app(service)) as http:
            trial = Trial(http, admin, design.document | changes, activate=False)
            script.open(trial, scenario.sites)
            for number, look in enumerate(expected, 1):
                script.play_until(look["day"], contact=True)
                work_until_idle(service)
                assert len(trial.analyses()) == number, f"look {number} did not fall due on day {look['day']}"
                compare(trial.read(f"/analyses/{number}"), look)
                if scenario.release_delay_days:
                    script.play_until(look["day"] + scenario.release_delay_days)
                release(trial, number)
                assert_rows(trial.read("/probabilities")["arms"], look["arms"], "the arms in force")
            afterwards(trial)
    finally:
        service.database.engine.dispose()
    return len(expected)


def release(trial, number):
    if trial.read(f"/analyses/{number}")["review"] == "queried":
        expect(trial.post("statistician", f"/analyses/{number}/clear", {"reason": "As simulated"}), 200)
    if trial.read(f"/analyses/{number}")["review"] != "released":
        expect(trial.post("statistician", f"/analyses/{number}/approve", {"reason": "As simulated"}), 200)


def compare(live, look):
    for key in ("look", "participants", "final", "ending", "failure"):
        assert live[key] == look[key], f"{key} at look {look['look']}"
    for key in COMPARED:
        assert_rows(live[key], look[key], f"{key} at look {look['look']}")


def assert_rows(live, simulated, what):
    def values(rows):
        return [{key: value for key, value in row.items() if key != "error"} for row in rows]

    def near(value):
        return pytest.approx(value, rel=1e-6, abs=1e-9) if isinstance(value, float) else value

    assert values(live) == [{key: near(value) for key, value in row.items()} for row in values(simulated)], what


class Script:
    """What the sites and the EDC send, in the order of the simulated days."""

    def __init__(self, design, played):
        self.design, self.cohort, self.data, self.day = design, played.cohort, played.cohort.data, 0.0
        seeds = itertools.count(int(played.seeds[0]))
        self.sources = Sources(
            now=lambda: START + timedelta(days=self.day),
            draw=self.draw,
            seed=lambda _: next(seeds),
            precision=SIMULATED,
        )
        people = range(self.data.main.assigned[0])
        self.first = list(people)
        """Each randomization's participant, by the number of their first."""
        for who in people if self.cohort.returning else ():
            if (earlier := self.cohort.returning.earlier[0, who]) >= 0:
                self.first[who] = self.first[earlier]
        events = [(self.data.day[0, who], 0, who, "") for who in people]
        for key, outcomes in self.data.outcomes.items():
            events += [(outcomes.reported[0, who], 1, who, key) for who in set(self.first)]
        self.events = sorted(events, reverse=True)
        self.enrolled = 0

    def draw(self, _secret, _number, domain, purpose):
        drawn = (float(each[0, self.enrolled]) for each in self.cohort.draws[self.design.domains.index(domain)])
        return dict(zip(PURPOSES, drawn, strict=False)).get(purpose, 0.5)

    def open(self, trial, sites):
        self.trial = trial
        for site in range(sites):
            expect(trial.post("admin", "/sites", {"id": f"s{site}", "time_zone": "UTC"}), 201)
            trial.tokens[site] = trial.grant("site", f"s{site}")["token"]
        expect(trial.post("statistician", "/activate"), 200)

    def play_until(self, day, contact=False):
        if contact:
            self.send_until(day - INSTANT)
            self.contact(day)
        self.send_until(day)
        self.day = max(self.day, day + INSTANT)

    def send_until(self, day):
        """Outcomes go in one request, with the last of them, unless a cohort may be waiting for each."""
        due = []
        while self.events and self.events[-1][0] <= day:
            due.append(self.events.pop())
        last, rows = max((index for index, event in enumerate(due) if event[3]), default=None), []
        for index, (at, _, who, key) in enumerate(due):
            self.day = max(self.day, float(at))
            if not key:
                self.randomize(who)
                continue
            outcomes = self.data.outcomes[key]
            exposure = 1.0 if outcomes.exposure is None else outcomes.exposure[0, who]
            rows.append(self.row(key, who, outcomes.value[0, who], exposure))
            if self.design.cohorts or index == last:
                self.report(rows)
                rows = []

    def randomize(self, who):
        codes = {name: values[0, who].item() for name, values in self.data.factors.items()}
        levels = {name: self.design.layout.levels(name) for name in self.design.factors}
        factors = {name: each[codes[name]] if each else codes[name] for name, each in levels.items()}
        body = {"participant": f"P{self.first[who]}", "factors": factors}
        answer = expect(self.trial.post(codes["site"], "/allocations", body), 201)
        simulated = [self.design.layout.arms[arm] for arm in self.data.main.regimen[:, 0, who] if arm >= 0]
        assert [each["arm"] for each in answer.get("assignments", [answer])] == simulated, f"participant {who}"
        self.enrolled += 1

    def contact(self, day):
        """Just before a look, the sites say who is still free of the event."""
        self.day = max(self.day, day - INSTANT)
        for key, outcomes in self.data.outcomes.items():
            if (every := outcomes.contact_every) is not None:
                people = [who for who in set(self.first[: self.enrolled]) if outcomes.reported[0, who] > day]
                days = np.clip(day - self.data.day[0, people], 0, outcomes.exposure[0, people])
                days = np.floor(days / every) * every if every else days
                self.report([self.row(key, who, 0.0, each) for who, each in zip(people, days, strict=True) if each > 0])

    def row(self, key, who, value, exposure):
        name = key.partition(".")[0]
        endpoint = self.design.endpoints[name]
        written = None if np.isnan(value) else endpoint.written(float(value), float(exposure))
        return {"participant": f"P{who}", "endpoint": name, "visit": endpoint.visit_of(key), "value": written}

    def report(self, rows):
        assert not rows or not self.trial.report(*rows)["rejected"]
