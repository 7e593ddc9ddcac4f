"""The blind, on every page and in the open report. The arms have marker names."""

import io

import pytest
from pypdf import PdfReader

from app.conduct.roles import UNBLINDED
from tests.api import tour as api_tour
from tests.api.client import GOOD
from tests.api.people import LiveTrial
from tests.api.routes import BLINDED, routes
from tests.api.test_blind import MARKER, read_everything, text_of
from tests.api.tour import TELLING, ok
from tests.web import tour


def everything_in(response):
    if response.headers.get("content-type") == "application/pdf":
        return "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(response.read())).pages)
    return text_of(response)


@pytest.mark.parametrize("settings", ["sqlite", "postgresql"], indirect=True)
def test_no_page_for_a_blinded_role_names_an_arm(http, admin, service, work):
    trial = LiveTrial(http, admin, api_tour.DESIGN, service, activate=False)
    trial.supply(45, "north")
    ok(trial.sign("statistician", "/activate"))
    trial.play(60, api_tour.HARM)
    work()
    statistician, dsmb = tour.reader(trial, "statistician"), tour.reader(trial, "dsmb")
    dsmb.fill("analyses/1/approve", TELLING | tour.PROOF | {"_code": trial.people["dsmb"].code()})
    for kind in ("open", "closed"):
        statistician.fill("reports/new", {"kind": kind})
    work()
    assert MARKER.search(everything_in(dsmb.request("GET", "reports/2/pdf")))

    seen = []
    http.event_hooks["response"].append(seen.append)
    tour.administer(trial)
    tour.treat(trial)
    assert GOOD in dsmb.fill("pause", TELLING | {"what": f"arm:{GOOD}"})
    dsmb.fill("pause", TELLING | {"what": "site:north"})
    tour.oversee(trial)
    read_everything(trial)
    tour.reader(trial, "coordinator").open("reports/2/html", 404)

    pages, unblinded = [each for each in routes(http) if each.is_page], [trial.people[role].token for role in UNBLINDED]
    succeeded, marked = set(), set()
    for response in seen:
        page = next((each for each in pages if each.matches(response.request)), None)
        if page and not any(secret in str(response.request.headers.raw) for secret in unblinded):
            turned_away = response.headers.get("location", "").startswith("/log-in?")
            succeeded |= set() if response.is_error or turned_away else {page.name}
            marked |= {page.name} if MARKER.search(everything_in(response)) else set()
    assert marked == {"POST /trials/{trial}/emergency"}
    # Shortages are refused to the blinded roles of a double-blind trial. test_supplies.py has the open trial's.
    missed = {each.name for each in pages if each.roles & BLINDED and "/shortages" not in each.path} - succeeded
    assert not missed, "A blinded role may open these, so make each succeed in tests/web/tour.py."
