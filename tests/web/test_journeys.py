"""Each role's main journey through a live double-blind trial, in Chromium."""

import re
from datetime import timedelta

import pyotp
import pytest
from playwright.sync_api import expect

from tests.api import tour
from tests.api.client import CONTROL, GOOD, POOR
from tests.api.people import PASSWORD, LiveTrial, Person
from tests.web.browser import DESK, PHONE, Window, chromium, serving

SCENARIOS = (
    f"accrual: {{per_day: 5}}\nscenarios:\n  works: {{truth: {{death: {{{CONTROL}: 0.4, {GOOD}: 0.2, {POOR}: 0.4}}}}}}"
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def window(browser, http):
    opened = []

    def open_window(size=DESK):
        opened.append(Window(browser, url, size))
        return opened[-1]

    with serving(http.app) as url:
        yield open_window
        for each in opened:
            each.context.close()
    assert [error for each in opened for error in each.errors] == []


@pytest.fixture
def staffed(http, admin, service):
    def staffed(*roles):
        document = tour.DESIGN | {"max_participants": 180}
        trial = LiveTrial(http, admin, document, service, activate=False, roles=roles)
        trial.supply(35, "north")
        tour.ok(trial.sign("statistician", "/activate"))
        return trial

    return staffed


def test_a_site_randomizes_on_a_phone_by_keyboard_and_never_twice(window, staffed):
    trial, phone = staffed("site"), window(PHONE)
    nurse, page = trial.people["site"], phone.page
    page.goto("/")
    phone.sees("Log in")
    for label, text in (("E-mail", nurse.email), ("Password", PASSWORD), ("Code", nurse.code())):
        phone.type(label, text)
    phone.enter("Log in")
    phone.sees("Your trials")
    phone.enter("Open t1")
    phone.sees("Two drugs against usual care")
    phone.enter("Randomize a participant")
    phone.type("Participant ID", "<script>1")
    phone.enter("Continue")
    phone.refused("Severity: choose one.")
    phone.sees("Enter the participant")
    expect(page.get_by_label("Participant ID")).to_have_value("<script>1")
    phone.tab_to("Severity: choose one")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowDown")
    phone.enter("Continue")
    phone.sees("Confirm eligibility and consent")
    phone.type("The participant meets", " ")
    phone.type("Informed consent", " ")
    phone.enter("Continue")
    phone.sees("Check your answers", "Severe")
    phone.tab_to("Randomize <script>1")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    phone.sees("<script>1 is randomized")
    kit = page.locator(".panel strong").inner_text()
    page.reload()
    phone.sees("<script>1 is randomized", kit)
    page.go_back()
    phone.sees("Check your answers", "cannot be randomized again")
    assert [(row["participant"], row["kit"]) for row in trial.read("/allocations")["items"]] == [("<script>1", kit)]

    phone.enter("See the confirmation")
    page.emulate_media(media="print")
    assert (page.get_by_text(kit).is_visible(), page.locator("nav").is_visible()) == (True, False)
    page.emulate_media(media="screen")
    phone.enter("Participants")
    phone.sees("Participants", kit)
    phone.enter("<script>1")
    phone.sees("Participant <script>1", "Not yet given")
    phone.enter("Enter")
    phone.sees("Enter an outcome")
    phone.type("Yes", " ")
    phone.enter("Save outcome")
    phone.sees("Participant <script>1", "Death: Yes")
    phone.enter("Log out")
    page.go_back()
    phone.sees("Log in")


def test_an_investigator_unblinds_and_a_pharmacist_receives_kits(window, staffed):
    trial, phone = staffed("investigator", "pharmacist"), window(PHONE)
    trial.enrol(1, role="investigator")
    phone.log_in(trial.people["investigator"])
    phone.click("Emergency unblinding")
    phone.sees("Emergency unblinding")
    phone.fill(Participant="P0", Why="Anaphylaxis", Your_password=PASSWORD)
    phone.click("Reveal the treatment")
    phone.sees("P0 is unblinded", trial.arms["P0"])
    phone.page.reload()
    phone.sees("Emergency unblinding")
    assert len(trial.read("/events", kind="unblinded")["items"]) == 1
    phone.click("Log out")

    phone.log_in(trial.people["pharmacist"])
    phone.click("Kits")
    phone.click("Receive kits")
    phone.fill(Kit_codes="\n".join(trial.supply(2)))
    phone.click("Add to stock")
    phone.sees("Kits", "Kits added to the stock: 6", "110")


def test_a_statistician_watches_an_analysis_and_the_dsmb_signs_pauses_and_reads(window, staffed, work):
    trial, desk = staffed("site", "dsmb"), window()
    trial.play(60, tour.HARM)
    work()
    desk.log_in(trial.people["statistician"])
    desk.sees("Results", "Look 1: needs approval")
    desk.click("Run an analysis")
    desk.click(re.compile("^Run$"))
    desk.sees("Preview", "Waiting for a worker")
    work()
    desk.sees("Preview", "What it would do")
    desk.click("Write a report")
    desk.sees("Write a report")
    desk.click("Write report")
    work()
    desk.sees("Reports", "PDF")
    desk.click("Log out")

    desk.log_in(member := trial.people["dsmb"])
    desk.click("Review it")
    desk.sees("Look 1", f"drops {POOR}", "The model agrees in direction")
    desk.click("Sign the release")
    desk.fill(Your_password=PASSWORD, Code=member.code())
    desk.sees("Sign the release")
    desk.click("Sign and release")
    desk.sees("Look 1", f"Signed by {member.name}")
    desk.click("Results")
    desk.click("Pause an arm")
    desk.page.get_by_label(f"The arm {GOOD}").check()
    desk.fill(Reason="A safety signal")
    desk.click("Pause now")
    desk.sees("Results", f"Paused: {GOOD}")
    assert trial.table() == {CONTROL: 1, GOOD: 0, POOR: 0}
    desk.click("Reports")
    desk.click("Read")
    expect(desk.page.locator("header")).to_contain_text("DSMB closed report")


def test_a_statistician_edits_simulates_compares_and_amends_a_design(window, staffed, work):
    trial, desk = staffed(), window()
    desk.log_in(trial.people["statistician"])
    desk.click("Design")
    desk.sees("Design", "A double-blind trial of at most 180 participants")
    desk.click("Edit and simulate")
    text = desk.page.get_by_label("Design", exact=True).input_value()
    desk.fill(Design=text.replace("floor: 0.1", "flor: 0.1"))
    desk.click("Check and explain")
    line = 1 + next(index for index, each in enumerate(text.splitlines()) if "floor" in each)
    desk.refused(f"Design: line {line}: allocation.flor: unknown key")
    expect(desk.page.locator(".editor li").nth(line - 1)).to_contain_text("unknown key")
    desk.sees("Edit and simulate")
    for number, floor in enumerate(("0.1", "0.3"), 1):
        desk.fill(Design=text.replace("floor: 0.1", f"floor: {floor}"), Scenarios=SCENARIOS, Trials="20")
        desk.click(re.compile("^Simulate$"))
        desk.sees(f"Simulation {number}", "0% done")
        work()
        desk.sees(f"Simulation {number}", "Mean number of participants")
        desk.click("Edit this design")
    desk.click("Save as a new version")
    desk.sees("Save as version 2", "+  floor: 0.3")
    desk.fill(Reason="A higher floor", Your_password=PASSWORD, Code=trial.people["statistician"].code())
    desk.click("Sign and save")
    desk.sees("Design", "Version 2 is saved")
    desk.click("Simulations")
    desk.sees("Simulations")
    for number in (1, 2):
        desk.page.get_by_label(f"Compare simulation {number}").check()
    desk.click("Compare those ticked")
    desk.sees("Designs side by side", "Simulation 2", "floor: 0.3")


def test_a_coordinator_imports_and_an_auditor_finds_it_in_the_log(window, staffed, work):
    trial, desk = staffed("site", "coordinator", "auditor"), window()
    trial.enrol(3)
    desk.log_in(trial.people["coordinator"])
    for name in ("Sites", "People", "Overdue", "Imports"):
        desk.click(name)
        desk.sees(name)
    desk.click("Import outcomes")
    file = {"name": "week.csv", "mimeType": "text/csv", "buffer": b"participant,death\nP0,1\nP1,maybe\n"}
    desk.page.get_by_label("File", exact=True).set_input_files(file)
    desk.page.get_by_label("Store the outcomes").check()
    desk.sees("Import outcomes")
    desk.click("Upload")
    desk.sees("week.csv", "Refused", "maybe")
    desk.click("Log out")

    desk.log_in(trial.people["auditor"])
    desk.click("Audit log")
    desk.fill(Participant="P0", Action="outcome")
    desk.click("Search")
    desk.sees("Audit log")
    expect(desk.page.locator("tbody tr")).to_have_text([re.compile(r"Outcome recorded\s+Coordinator")])
    desk.click("Verify the log")
    desk.sees("Verifying the audit log")
    work()
    desk.sees("The audit log is intact")


def test_a_statistician_prepares_for_an_outage_and_an_investigator_records_an_envelope(window, staffed, service):
    trial, desk, phone = staffed("investigator"), window(), window(PHONE)
    desk.log_in(trial.people["statistician"])
    for path, heading in (("shortages", "Shortages"), ("locks", "lock"), ("audit/checkpoints", "Checkpoints")):
        desk.page.goto(f"/trials/t1/{path}")
        desk.sees(heading)
    for link in ("Participants", "Envelopes", "Make envelopes"):
        desk.click(link)
    desk.page.get_by_label("north").check()
    desk.fill(How_many="2")
    desk.click("Draw them")
    desk.sees("Slips", "Envelope 2")

    phone.log_in(trial.people["investigator"])
    phone.page.goto("/trials/t1/envelopes")
    phone.sees("Envelopes")
    phone.click("Record a paper allocation")
    phone.sees("Record a paper allocation")
    now = service.sources.now.time = service.sources.now() + timedelta(minutes=2)
    phone.fill(Participant="E1", Date=str(now.date()), Time=f"{now:%H:%M}", Envelope="1", Why="No network")
    for label in ("Severe", "was eligible", "had been given"):
        phone.page.get_by_label(label).check()
    phone.click("Record allocation")
    expect(phone.page.locator("main")).to_contain_text("Randomized on paper")


def test_an_administrator_sets_up_a_trial_and_the_person_invited_joins(window, http, admin, service):
    desk, phone = window(), window(PHONE)
    desk.log_in(Person(http, service, admin, "root", administrator=True))
    desk.click("New trial")
    desk.page.get_by_label("Start from an example").select_option("boin")
    desk.click("Load")
    desk.click("Check and explain")
    desk.sees("New trial", "In plain words")
    desk.fill(Trial_ID="t1")
    desk.click("Create trial")
    desk.click("Sites")
    desk.click("Add a site")
    desk.fill(Site_ID="north", Time_zone="Europe/Oslo")
    desk.click("Add site")
    desk.page.goto("/accounts")
    desk.sees("Accounts")
    desk.click("Invite a person")
    desk.fill(Full_name="A nurse", E="nurse@example.org")
    desk.click(re.compile("^Invite$"))
    link = desk.page.locator(".secret").inner_text()
    desk.page.goto("/trials/t1/people/new")
    desk.fill(Their="nurse@example.org")
    desk.page.get_by_label("Site staff").check()
    desk.page.get_by_label("north").check()
    desk.click("Grant role")

    phone.page.goto(link)
    phone.click("Continue")
    phone.sees("Set up your account")
    codes = pyotp.TOTP(phone.page.locator("#key").inner_text().replace(" ", ""))
    step = codes.timecode(service.sources.now())
    phone.fill(Choose=PASSWORD, Code=codes.generate_otp(step))
    phone.click("Finish")
    phone.fill(E="nurse@example.org", Password=PASSWORD, Code=codes.generate_otp(step + 1))
    phone.click("Log in")
    phone.sees("Your trials", "Site staff at north")

    phone.page.evaluate("document.querySelector('main').append(document.createElement('input'))")
    assert [name for name, _ in phone.serious()] == ["label"], "Axe does find a fault that is there."
