"""What guards the pages, and what a form does with what is typed into it."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from app.web import cookies
from app.web.forms import read_number
from app.web.routing import POLICY
from tests.api.client import design
from tests.api.people import PASSWORD, LiveTrial
from tests.api.routes import routes
from tests.api.tour import WHY, ok
from tests.web.reader import Reader, text_of
from tests.web.tour import reader

SCRIPT = '<script>alert("x")</script>'


@pytest.fixture
def live(http, admin, service):
    return LiveTrial(http, admin, design(), service, roles=["site"])


def allocated(trial):
    return [(row["participant"], row["site"]) for row in trial.read("/allocations")["items"]]


def test_every_form_needs_its_own_token_and_every_page_has_the_policy(trial, http):
    for page in (each for each in routes(http) if each.is_page):
        role = min(page.roles)
        if getattr(page.rule, "permission", "") is None:
            continue  # For a person. The next test has one.
        response = page.call(http, {"Cookie": f"{cookies.SESSION}={trial.tokens[role]}"})
        assert response.headers["content-security-policy"] == POLICY, page.name
        assert response.headers["cache-control"] == "no-store", page.name
        assert (page.method == "POST") == ("came from another site" in response.text), page.name


def test_a_token_from_another_session_or_site_is_refused(live):
    nurse, other = reader(live, "site"), reader(live, "south")
    other.open("randomize")
    for wrong in ({"_token": other.hidden["_token"]}, {"_token": ""}, {"_token": "é"}):
        nurse.answer("P1")
        nurse.send(wrong, status=403)
    nurse.answer("P1")
    nurse.send(headers={"Sec-Fetch-Site": "same-site"}, status=403)
    nurse.fill("/account", {"_token": ""}, to="/log-out", status=403)
    assert allocated(live) == []


@pytest.mark.parametrize(("address", "secure"), [("http://trials.example.org", True), ("http://localhost", False)])
def test_the_cookie_is_hidden_from_scripts_and_needs_tls_away_from_loopback(http, address, secure):
    cookie = http.get(f"{address}/log-in").headers["set-cookie"]
    assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, "Secure" in cookie) == (True, True, secure)


@pytest.mark.parametrize(
    ("asked", "reached"),
    [("/account", "/account"), ("//example.org", "/"), ("/%5Cexample.org", "/"), ("https://example.org", "/")],
)
def test_logging_in_renews_the_cookie_and_leads_only_within_the_server(live, http, asked, reached):
    person, browser = live.people["site"], Reader(http)
    browser.open(f"/log-in?next={asked}")
    before = browser.cookies[cookies.SESSION]
    browser.send({"email": person.email} | person.credentials())
    assert (browser.path, browser.cookies[cookies.SESSION] != before) == (reached, True)


def test_a_form_sent_after_its_session_ended_comes_back_filled_in(live, service):
    nurse, person = reader(live, "site"), live.people["site"]
    nurse.open("randomize")
    service.sources.now.time += timedelta(minutes=16)
    assert "session has ended" in nurse.send({"participant": "P 7", "factors.severity": "severe"})
    nurse.send(to="/log-in?next=/trials/t1/randomize")
    nurse.send({"email": person.email} | person.credentials())
    nurse.send(to="randomize")
    assert 'value="P 7"' in nurse.page.text
    assert 'value="severe" checked' in nurse.page.text


@pytest.mark.parametrize("settings", ["sqlite", "postgresql"], indirect=True)
def test_one_form_sent_six_times_at_once_allocates_once(live):
    nurse = reader(live, "site")
    nurse.answer("P1")
    path, form = nurse.path, nurse.hidden
    with ThreadPoolExecutor(6) as pool:
        pages = set(pool.map(lambda _: text_of(nurse.request("POST", path, data=form)), range(6)))
    assert (len(pages), allocated(live)) == (1, [("P1", "north")])
    (fault,) = nurse.fill("randomize", {"participant": " P1", "factors.severity": "severe"}, status=422)
    assert "randomized already" in fault


def test_eligibility_cannot_be_skipped_and_answers_are_their_authors_for_two_hours(live, service):
    nurse = reader(live, "site")
    nurse.fill("randomize", {"participant": "P1", "factors.severity": "severe"})
    assert len(nurse.send({"eligible": "yes"}, status=422)) == 1
    assert "Confirm eligibility" in nurse.send(to=nurse.path.replace("eligibility", "check"))
    nurse.send({"eligible": "yes", "consent": "yes"})
    check = nurse.path
    reader(live, "south").open(check, 409)
    service.sources.now.time += timedelta(hours=2)
    live.log_in_again()
    reader(live, "site").open(check, 409)
    assert allocated(live) == []


def test_a_likely_duplicate_needs_an_explanation(live):
    nurse, same = reader(live, "site"), {"identity.initials": "a.b.", "identity.date_of_birth": "1950-02-03"}
    nurse.randomize("P1", **same)
    assert "here, as P1" in nurse.randomize("P2", **same | {"identity.initials": "AB"})
    warned = f"{nurse.path}&alike=true"
    nurse.send(to=warned, status=422)
    assert "P2 is randomized" in nurse.send({"not_a_duplicate": "Her twin"}, to=warned)


def test_somebody_at_two_sites_chooses_one_and_a_form_stays_with_its_site(live):
    person = live.people["site"]
    second = live.post("admin", "/roles", {"account": person.email, "role": "site", "site": "south"}).json()["id"]
    ok(live.sign("statistician", f"/roles/{second}/approve", {"check": person.me().json()["check"]}))
    nurse = reader(live, "site")
    assert "Your trials" in nurse.open("randomize")
    nurse.send({"role": person.grant}, to="/role")
    nurse.answer("P1")
    path, form = nurse.path, nurse.hidden
    nurse.fill("/", {"role": second}, to="/role")
    assert nurse.request("POST", path, data=form).status_code == 403
    nurse.randomize("P2")
    assert allocated(live) == [("P2", "south")]


def test_what_people_type_stays_text(live):
    nurse, statistician = reader(live, "site"), reader(live, "statistician")
    for participant in (SCRIPT, "=1+1"):
        assert f"{participant} is randomized" in nurse.randomize(participant)
        nurse.fill(nurse.path.replace("confirmation", "in-error"), {"reason": SCRIPT})
    own = nurse.path
    statistician.fill("pause", {"what": "trial:", "reason": SCRIPT})
    for who, path in ((nurse, own), (nurse, "participants"), (statistician, "audit"), (statistician, "results")):
        assert SCRIPT in who.open(path)
        assert "<script>alert" not in who.page.text
    cells = {cell for row in csv.reader(io.StringIO(nurse.request("GET", "participants.csv").text)) for cell in row}
    assert "=1+1" not in cells
    assert any(cell.endswith("=1+1") for cell in cells)


def test_a_signature_is_asked_for_in_words_and_no_password_comes_back(live):
    person = live.people["statistician"]
    person.log_in()
    statistician = reader(live, "statistician")
    (fault,) = statistician.fill("locks/step/lock", WHY | {"password": "not the one"}, status=422)
    assert fault.startswith("Your password: ")
    (fault,) = statistician.send(WHY | {"password": PASSWORD}, status=422)
    assert fault.startswith("Code from your authenticator: ")
    assert (WHY["reason"] in statistician.page.text, PASSWORD in statistician.page.text) == (True, False)
    assert "Signed by" in statistician.send(WHY | {"password": PASSWORD, "_code": person.code()})
    assert "authenticator" not in statistician.open("locks/step/lock")


def test_a_changed_outcome_needs_a_reason_and_another_site_cannot_enter_one(live):
    nurse, path = reader(live, "site"), "outcome?participant=P1&series=death"
    nurse.randomize("P1")
    reader(live, "south").open(path, 404)
    for wrong in ({}, {"value": "2"}, {"value": "1", "observed_at": "2029-12-30"}):
        assert len(nurse.fill(path, wrong, status=422)) == 1
    nurse.fill(path, {"value": "1"})
    assert nurse.fill(path, {"value": "0"}, status=422) == ["Reason for the change: this is required."]
    nurse.fill(path, WHY | {"value": "The result cannot be obtained"})
    assert [row["value"] for row in live.read("/outcomes")["items"]] == [1, None]


def test_numbers_are_read_as_people_type_them_or_refused():
    assert [read_number(each) for each in (" 7,5", "7.50", "0,125", "\N{MINUS SIGN}3", ".5")] == [
        7.5,
        7.5,
        0.125,
        -3,
        0.5,
    ]
    for text in ("1,250", "nan", "1e5", "7 kg", "1_0", "1.2.3"):
        with pytest.raises(ValueError, match=r"ambiguous|enter a number"):
            read_number(text)


def test_the_demo_s_way_in_does_not_exist_elsewhere_and_a_browser_gets_a_page_for_it(http):
    response = http.get("/demo", headers={"Accept": "text/html"})
    assert (response.status_code, bool(re.search("<h1>Not found", response.text))) == (404, True)
    assert http.get("/api/v1/nothing", headers={"Accept": "text/html"}).json()["status"] == 404
