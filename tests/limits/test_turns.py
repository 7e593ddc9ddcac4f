"""One client's excess waits or is refused, and no other client notices."""

import asyncio
from types import SimpleNamespace

import httpx
from fastapi import Response

from app.api import turns
from app.api.turns import MAX_A_MINUTE, MAX_AT_ONCE, MAX_WAITING, TakeTurns
from tests.api.client import expect
from tests.api.fixtures import one_database
from tests.api.people import bearer
from tests.limits.caps import capped, names_its_figure


def test_a_client_with_slow_requests_holds_up_only_itself():
    async def scene():
        begun, release = [], asyncio.Event()

        async def app(scope, receive, send):
            if scope["path"] == "/slow":
                begun.append(scope)
                await release.wait()
            await Response()(scope, receive, send)

        guard = TakeTurns(app)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(guard), base_url="http://testserver") as http:
            slow = [
                asyncio.create_task(http.get("/slow", headers=bearer("eqs_a")))
                for _ in range(MAX_AT_ONCE + MAX_WAITING)
            ]
            while sum(guard.sent.values()) < len(slow):
                await asyncio.sleep(0)
            assert names_its_figure("A client's requests at once", str(len(begun)))
            for same in (bearer("eqs_a"), {"Authorization": "bearer  eqs_a"}, {"Cookie": "session=eqs_a"}):
                refusal = expect(await http.get("/", headers=same), 429)
                assert names_its_figure("A client's requests waiting", refusal["detail"])
            for other in (bearer("b"), {"Cookie": "session=eqs_c"}, {}):
                assert (await http.get("/", headers=other)).status_code == 200
            release.set()
            assert {each.status_code for each in await asyncio.gather(*slow)} == {200}
            assert not guard.lanes

    with capped():
        asyncio.run(scene())


@one_database
def test_a_client_past_its_rate_is_refused_until_the_minute_ends(new_trial, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 100)
    monkeypatch.setattr(turns, "time", clock)
    trial = new_trial()
    guard = trial.http.app.middleware_stack
    while not isinstance(guard, TakeTurns):
        guard = guard.app
    guard.sent[turns.digest(trial.tokens["site"])] = MAX_A_MINUTE - 1
    expect(trial.randomize("P1"), 201)
    clock.monotonic = lambda: 145
    refused = trial.randomize("P2")
    assert names_its_figure("A client's requests a minute", expect(refused, 429)["detail"])
    assert refused.headers["retry-after"] == "15"
    assert expect(trial.randomize("P3", role="south"), 201)["number"] == 2
    clock.monotonic = lambda: 160
    expect(trial.randomize("P2"), 201)
