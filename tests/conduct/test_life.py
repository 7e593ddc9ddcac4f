"""Random lives of a trial, from its draft to its unblinding. Every answer must be the one that a simple model gives."""

from itertools import count

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine

from app.conduct.service import Sources, open_service
from tests.api.client import ARMS, POOR, Clock, design, expect
from tests.api.fixtures import Outbox, one_database
from tests.conduct.exports import download, verified
from tests.conduct.life_model import LOOK_EVERY, SIZE, Model

WHY = {"reason": "As the protocol says"}
ROLES = {"north": "site", "south": "south"}
NAMES = [f"P{each}" for each in range(SIZE + 1)]
names, sites, severities = st.sampled_from(NAMES), st.sampled_from(list(ROLES)), st.sampled_from(["moderate", "severe"])
batches = st.lists(st.integers(0, 1), min_size=3, max_size=5)
POLICIES = [design()["allocation"], {"kind": "fixed"}, {"kind": "minimization", "factors": ["site", "severity"]}]
numbers = count()


@pytest.fixture
def service(settings, admin):
    """With the true draws, which an unblinded export replays."""
    service = open_service(settings, broker=Outbox(), sources=Sources(now=Clock()))
    yield service
    service.database.engine.dispose()


class Life(RuleBasedStateMachine):
    def __init__(self, new_trial, service, work, folder):
        super().__init__()
        self.new_trial, self.service, self.work, self.folder = new_trial, service, work, folder
        self.model, self.answers, self.trial = Model(set(ARMS)), {}, None

    @initialize(
        blinding=st.sampled_from(["open", "double"]),
        policy=st.sampled_from(POLICIES),
        draft=st.booleans(),
        start=st.lists(batches, max_size=3),
    )
    def create(self, blinding, policy, draft, start):
        looks = {"count": "outcomes", "every": LOOK_EVERY}
        self.design = design(blinding=blinding, allocation=policy, review="all", looks=looks, max_participants=SIZE)
        self.trial = self.new_trial(self.design, name=f"t{next(numbers)}", activate=False)
        for site in ROLES if blinding == "double" else ():
            self.trial.supply(SIZE, site)
        if not draft:
            self.activate()
            for values in start:
                self.recruit("north", values, approved=True)

    @rule()
    def activate(self):
        expect(self.trial.post("statistician", "/activate"), 409 if self.model.active else 200)
        self.model.active = True

    @rule(who=names, site=sites, severity=severities)
    def randomize(self, who, site, severity):
        model, status = self.model, self.model.randomize(who, site, severity)
        answer = expect(self.trial.randomize(who, severity, ROLES[site]), status)
        if status == 201:
            assert answer["number"] == len(model.people)
            assert ("arm" in answer) != bool(self.trial.kits)
            [stored] = self.trial.read("/allocations", after=answer["number"] - 1)["items"]
            model.given[who] = answer.get("arm") or self.trial.kits.pop(answer["kit"])
            assert model.given[who] == stored["arm"] in model.offer(site) == set(stored["probabilities"])
            self.answers[who] = answer
        elif status == 200:
            assert answer == self.answers[who]

    @rule(who=names, value=st.integers(0, 1))
    def report(self, who, value):
        counted, row = self.model.report(who, value), {"participant": who, "endpoint": "death", "value": value}
        receipt = expect(self.trial.post("edc", "/outcomes", {"outcomes": [row]}), 200 if counted else 409)
        assert not counted or [name for name in ("accepted", "unchanged", "rejected") if receipt[name]] == [counted]

    @rule(site=sites, values=batches, approved=st.none() | st.booleans())
    def recruit(self, site, values, approved):
        """A larger step, so that short lives reach their final look."""
        for who, value in zip([each for each in NAMES if each not in self.model.values], values, strict=False):
            self.randomize(who, site, "severe")
            self.report(who, value)
        if approved is not None:
            self.tick()
            if self.model.pending:
                self.review(approved)

    @rule()
    def tick(self):
        before, number = len(self.trial.analyses()), self.model.tick()
        self.work()
        assert len(self.trial.analyses()) == before + bool(number)
        if number:
            look = self.trial.read(f"/analyses/{before + 1}")
            assert [*look["merged_looks"], look["look"]] == list(range(self.model.looks_done + 1, number + 1))
            counts = {
                row["arm"]: [row[name] for name in ("randomized", "observed", "events")] for row in look["counts"]
            }
            assert {arm: row for arm, row in counts.items() if row[0]} == self.model.counts(number)
            if look["review"] == "queried":
                expect(self.trial.post("statistician", f"/analyses/{look['id']}/clear", WHY), 200)

    @precondition(lambda self: self.model.pending)
    @rule(approved=st.booleans())
    def review(self, approved):
        path = f"/analyses/{len(self.trial.analyses())}/{'approve' if approved else 'reject'}"
        before = self.trial.read("/probabilities")
        expect(self.trial.post("dsmb", path, WHY), 200)
        expect(self.trial.post("dsmb", path, WHY), 409)
        self.model.review(approved)
        after = self.trial.read("/probabilities")
        assert (after["release"], after["finished"]) == (before["release"] + 1, self.model.ended)
        assert approved or after["allocation"] == before["allocation"]

    @precondition(lambda self: len(self.model.pauses) < 2)
    @rule(site=st.none() | sites, arm=st.sampled_from([*ARMS[1:], None]))
    def pause(self, site, arm):
        body = WHY | {"site": site, "arm": arm}
        if entry := expect(self.trial.post("dsmb", "/pauses", body), 201 if self.model.active else 409).get("entry"):
            self.model.pauses[entry] = site, arm

    @precondition(lambda self: self.model.pauses)
    @rule()
    def resume(self):
        entry, _ = self.model.pauses.popitem()
        expect(self.trial.post("dsmb", f"/pauses/{entry}/resume", WHY), 200)

    @rule(site=sites, is_open=st.booleans())
    def set_recruitment(self, site, is_open):
        body = WHY | {"status": "open" if is_open else "closed"}
        expect(self.trial.post("coordinator", f"/sites/{site}/recruitment", body), 200)
        (self.model.closed_sites.discard if is_open else self.model.closed_sites.add)(site)

    @precondition(lambda self: POOR in self.model.arms)
    @rule()
    def close_an_arm(self):
        body, status = WHY | {"design": self.design, "close": [POOR]}, self.model.close_arm(POOR)
        expect(self.trial.post("statistician", "/amendments", body), status)

    @precondition(lambda self: len(self.model.people) >= LOOK_EVERY or not self.model.active)
    @rule(steps=st.lists(st.sampled_from(["lock", "request-unlock", "unlock", "unblind"]), min_size=1, max_size=4))
    def lock(self, steps):
        for step in steps:
            role = "statistician" if step in ("unlock", "unblind") else "coordinator"
            expect(self.trial.post(role, f"/{step}", WHY), self.model.step_lock(step))

    @rule()
    def forget(self):
        """As a new process would."""
        self.service.cache.clear()

    @invariant()
    def has_everybody(self):
        assert self.trial.read()["participants"] == len(self.model.people)

    def teardown(self):
        if self.trial:
            stored = {row["participant"]: row["value"] for row in self.trial.listed("/outcomes")}
            assert stored == self.model.values
            assert "is intact" in verified(download(self.trial, self.folder))


@pytest.fixture
def new_life(new_trial, service, work, tmp_path):
    return lambda: Life(new_trial, service, work, tmp_path)


@one_database
def test_random_lives_follow_the_model(new_life):
    options = {"derandomize": True, "deadline": None, "database": None, "phases": [hypothesis.Phase.generate]}
    options |= {"max_examples": 15, "stateful_step_count": 30, "suppress_health_check": list(hypothesis.HealthCheck)}
    run_machine(new_life, settings=hypothesis.settings(**options))


def test_one_whole_life_follows_the_model(new_life):
    """Unlike a random one, it is sure to have a rejection, an amendment, merged looks, an end and an unblinding."""
    life = new_life()
    life.create("double", POLICIES[0], draft=True, start=[])
    life.randomize("P0", "north", "severe")
    life.activate()
    life.recruit("north", [0, 1, 0], approved=False)
    life.close_an_arm()
    life.recruit("south", [1, 1, 0, 0, 1, 0], approved=None)
    life.report("P0", 1)
    life.tick()
    life.review(approved=True)
    life.lock(["lock", "request-unlock", "unlock", "lock", "unblind"])
    life.report("P0", 0)
    life.teardown()
    assert (life.model.ended, life.model.lock, len(life.trial.analyses())) == (True, "unblinded", 2)
