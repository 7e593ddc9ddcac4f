"""Reports through the API."""

import re
from hashlib import sha256

import pytest
from sqlalchemy.exc import DBAPIError

from app.conduct.tables import report_files
from app.reports.document import Report
from app.reports.pdf import NO_FONT, to_pdf
from tests.api.client import ARMS, CONTROL, GOOD, INFERIOR, POOR, design, expect
from tests.api.fixtures import one_database
from tests.reports.reading import html_text, pdf_text, text_of, write
from tests.reports.test_numbers import benefit

HARM = {CONTROL: 0.2, GOOD: 0.2, POOR: 0.95}
WHY = {"reason": f"{POOR} looks worse"}


def test_a_report_is_stored_once_and_later_data_changes_nothing(trial, service, work):
    trial.play(60)
    work()
    path = write(trial, "closed")
    files = {form: trial.get("dsmb", f"{path}/{form}").content for form in ("html", "pdf")}
    assert trial.read(path)["hashes"] == {form: sha256(content).hexdigest() for form, content in files.items()}
    trial.play(7)
    trial.report({"participant": "P0", "value": None, "reason": "Entered in error"})
    assert {form: trial.get("dsmb", f"{path}/{form}").content for form in files} == files

    def findings(text):
        return text.partition("(maximum 100,000)")[2]

    assert findings(text_of(trial, "closed", analysis=1)) == findings(html_text(files["html"].decode())) != ""
    with pytest.raises(DBAPIError, match="append-only"), service.database.write() as connection:
        connection.execute(report_files.update().values(content=b""))
    assert trial.read("/audit/verification")["intact"]
    views = [each for each in trial.read("/views")["items"] if "dsmb" in each["actor"]]
    assert [each["action"] for each in views if each["content"] == "report=1"] == [
        "get_report_html",
        "get_report_pdf",
    ] * 2


@one_database
def test_a_file_that_was_tampered_with_is_not_served(trial, service, work):
    trial.play(60)
    work()
    path = write(trial, "open")
    with service.database.write() as connection:
        connection.exec_driver_sql("DROP TRIGGER report_files_no_update")
        connection.execute(report_files.update().values(content=b"All is well"))
    assert "not the one that was written" in expect(trial.get("dsmb", f"{path}/pdf"), 409)["detail"]


@one_database
def test_the_open_report_counts_an_outcome_that_came_after_its_arms_lock(new_trial, work):
    trial = new_trial(design(rules=[INFERIOR]))
    trial.play(60, HARM)
    late = next(name for name in trial.enrol(12) if trial.arms[name] == POOR)
    work()
    expect(trial.post("dsmb", f"/arms/{POOR}/lock", WHY), 200)
    trial.report({"participant": late, "value": 1})
    trial.request()
    work()
    counts = [re.search(r"analysed for death (\d+) pending (\d+)", text_of(trial, kind)) for kind in ("open", "closed")]
    assert [each.groups() for each in counts] == [("61", "11"), ("60", "12")]


@one_database
def test_the_open_report_names_no_arm_and_shows_no_decision(new_trial, work):
    trial = new_trial(design(rules=[INFERIOR]))
    trial.play(60, HARM)
    work()
    expect(trial.post("dsmb", "/pauses", {"arm": GOOD} | WHY), 201)
    expect(trial.post("dsmb", "/pauses", {"site": "south"} | WHY), 201)
    trial.request()
    work()
    closed, opened = write(trial, "closed"), write(trial, "open")
    marker = re.compile("zz|p_best|p_benefit|inferior|dropped")
    for path, role, leaks in ((opened, "coordinator", False), (closed, "dsmb", True)):
        source, pdf = trial.get(role, f"{path}/html").text, pdf_text(trial.get(role, f"{path}/pdf").content)
        assert bool(marker.search(source)) == bool(marker.search(pdf)) == leaks
        assert "TEST TRIAL" in pdf
    text = html_text(trial.get("auditor", f"{opened}/html").text)
    assert f"death | 60 | {sum(row['events'] for row in trial.read('/analyses/2')['counts'])} |" in text
    assert (text.count("is paused"), "Randomization is paused at site south" in text) == (1, True)
    for suffix in ("", "/html", "/pdf"):
        expect(trial.get("coordinator", closed + suffix), 404)
    [listed] = expect(trial.get("coordinator", "/reports"), 200)["items"]
    assert listed.keys() == {"id", "kind", "at", "status", "cut_at", "hashes"}


@one_database
def test_the_closed_report_reconciles_and_compares_with_the_last_meeting(new_trial, work):
    trial = new_trial(design(rules=[INFERIOR], looks={"count": "on_demand"}))
    trial.play(30, HARM)
    trial.request()
    work()
    assert "last meeting" not in text_of(trial, "closed")
    trial.play(45, HARM, "severe")
    trial.enrol(4)
    expect(trial.post("site", "/withdrawals", {"participant": "P0", "of": "data", "reason": "Asked to"}), 201)
    trial.request(apply=True, reason="The second meeting")
    work()
    text, counts = text_of(trial, "closed"), trial.read("/analyses/2")["counts"]
    assert f"The rule “inferior” drops {POOR}." in text
    assert "The last meeting saw analysis 1" in text
    for old, new in zip(trial.read("/analyses/1")["counts"], counts, strict=True):
        assert f"{new['arm']} | {old['randomized']} → {new['randomized']} |" in text
        assert f"{new['arm']} | {new['observed']} | {new['events']} | {new['events'] / new['observed']:.1%} (" in text

    def row(label):
        return [int(each) for each in re.search(rf"{label} \|" + r" (\d+) \([^|]*\|" * 4, text).groups()]

    for label, key, total in (("Analysed", "observed", 74), ("Pending", "pending", 4), ("Missing", "missing", 1)):
        assert row(label) == [*(each[key] for each in counts), total]
    assert row("Withdrew the use of their data") == row("Excluded from the analysis") == row("Missing")
    assert row("severe")[-1] == 45


@one_database
@pytest.mark.parametrize("better", ["lower", "higher"])
def test_the_tipping_point_is_where_brute_force_finds_it(better, new_trial, work):
    rule = {"name": "wins", "when": "p_benefit > 0.99", "then": "stop_trial", "verdict": "success"}
    settings = {"arms": [{"id": CONTROL, "control": True}, {"id": GOOD}], "looks": {"count": "on_demand"}}
    settings |= {
        "allocation": {"kind": "blocks", "sizes": [2]},
        "endpoints": {"death": {"type": "binary", "better": better}},
    }
    trial, rows = new_trial(design(rules=[rule], **settings)), []
    trial.enrol(100)
    for arm, bad in ((CONTROL, 22), (GOOD, 6)):
        values = [None] * 10 + [int(better == "lower")] * bad + [int(better == "higher")] * (40 - bad)
        own = (who for who, given in trial.arms.items() if given == arm)
        rows += [{"participant": who, "value": value} for who, value in zip(own, values, strict=True)]
    trial.report(*rows)
    trial.request()
    work()
    text = text_of(trial, "closed")

    def against(extreme):
        """Of each arm's 10 missing, so many get the extreme outcome, and the rest the arm's own rate."""
        bad = [sum((each + 0.5) / (10 - extreme) * 40 < seen for each in range(10 - extreme)) for seen in (6, 22)]
        return benefit((6 + extreme + bad[0], 50), (22 + bad[1], 50))

    tips = next(extreme for extreme in range(11) if against(extreme) <= 0.99)
    assert "20 (20.0%) are missing" in text
    assert f"{against(0):.4f} | {against(5):.4f} | {against(10):.4f} |".replace("1.0000", ">0.9999") in text
    assert (
        round(int(re.search(r"change once about (\d+)% of them are set against. No rule acts", text)[1]) / 10 + 0.01)
        == tips
    )
    assert "No tipping point in favour" in text


@one_database
def test_coded_labels_hide_every_id_and_outlast_an_amendment(new_trial, work):
    rule = INFERIOR | {"name": f"drop_{POOR}", "when": f"p_benefit < 0.01 and arm != '{GOOD}'"}
    document = design(title=f"{GOOD.title()} or {POOR}", rules=[rule])
    trial = new_trial(document)
    trial.play(60, HARM)
    work()
    codes = trial.read("/report-codes")["codes"]
    assert (codes[CONTROL], {codes[GOOD], codes[POOR]}) == ("Control", {"Arm A", "Arm B"})
    expect(trial.post("dsmb", "/pauses", {"arm": GOOD} | WHY), 201)
    amended = document | {"arms": [*document["arms"], {"id": "zznew"}]}
    assert trial.post("statistician", "/amendments", {"design": amended} | WHY).is_success
    trial.request()
    work()
    assert trial.read("/report-codes")["codes"] == codes | {"zznew": "Arm C"}
    path = write(trial, "closed", coded=True, since=1)
    source = trial.get("dsmb", f"{path}/html").text
    assert (
        "zz" not in source.partition("</head>")[2].lower() + pdf_text(trial.get("dsmb", f"{path}/pdf").content).lower()
    )
    assert f"drops {codes[POOR]}." in html_text(source)
    assert "Participants | Control | Arm A | Arm B | Arm C | All |" in html_text(source)


@one_database
def test_users_text_stays_text_in_any_script(new_trial, work):
    arms = ["<b>&#x", "#panic() $x$ \\", "Плацебо", "Φάρμακο", "წამალი", "دواء", "תרופה", "दवा", "ยา"]
    title = '<script>alert("x")</script> #read("/") {0} =1+1'
    trial = new_trial(
        design(
            title=title,
            arms=[{"id": CONTROL, "control": True}, *({"id": arm} for arm in arms)],
            allocation={"kind": "fixed"},
        )
    )
    trial.play(60, dict.fromkeys([CONTROL, *arms], 0.3))
    work()
    path = write(trial, "closed")
    source, pdf = trial.get("dsmb", f"{path}/html").text, trial.get("dsmb", f"{path}/pdf").content
    assert "<script" not in source
    assert all(each in html_text(source) for each in (title, *arms))
    text = pdf_text(pdf)
    assert all(each in text for each in (title, *arms[:5]))
    assert NO_FONT not in text


def test_a_pdf_says_so_if_a_character_has_no_font():
    text = pdf_text(
        to_pdf(Report("Report", "治疗组 한국어 \U00030ede\U0001e4d0\U00011f04", "Anybody", False, "", [], []))
    )
    assert NO_FONT in text


@one_database
def test_the_history_keeps_planned_and_unplanned_changes_apart(new_trial, work):
    trial = new_trial(design(rules=[INFERIOR]))
    trial.play(60, HARM)
    work()
    trial.request(apply=True, reason="News from another trial")
    work()
    expect(trial.post("dsmb", "/pauses", {"arm": GOOD, "reason": "A recall"}), 201)
    text = text_of(trial, "history").partition("Summary")[2].partition("Summary")[2]
    planned, unplanned, ratios, results, access = re.split(r"\(item \w+\)", text)[1:6]
    assert f"1 | 1 Jan 2030 | 60 | The rule “inferior” drops {POOR}. | Released 1 Jan 2030 |" in planned
    assert "News from" not in planned
    assert "Unplanned look: analysis 2. No rule acts. | News from another trial |" in unplanned
    assert f"{GOOD} is paused at every site, for safety. | A recall |" in unplanned
    assert f"Activation | {', '.join(f'{arm} 33.3%' for arm in ARMS)} |" in ratios
    assert f"{GOOD} {trial.table()[GOOD] or trial.read('/analyses/1')['allocation'][1]['probability']:.1%}" in ratios
    assert "Analysis 2, cut on" in results
    assert "A dsmb" in access


@one_database
def test_a_simulation_is_reported_before_activation(new_trial, work):
    trial = new_trial(design(max_participants=120), activate=False)
    scenarios = {"accrual": {"per_day": 5}, "scenarios": {"null": {"truth": {"death": dict.fromkeys(ARMS, 0.3)}}}}
    expect(trial.post("statistician", "/simulations", {"scenarios": scenarios, "trials": 20}), 202)
    expect(trial.post("statistician", "/reports", {"kind": "simulation"}), 409)
    work()
    assert trial.read("/simulations/1")["design_hash"] in text_of(trial, "simulation")


@one_database
def test_a_report_needs_an_analysis_but_no_participant(trial, work):
    def refused(status, **body):
        return str(expect(trial.post("statistician", "/reports", body), status))

    assert "none has run" in refused(409, kind="closed")
    trial.request()
    assert "queued" in refused(409, kind="closed", analysis=1)
    work()
    assert "no analysis 2" in refused(404, kind="open", analysis=2)
    assert "came before analysis 1" in refused(422, kind="closed", since=1)
    assert "coded" in refused(422, kind="open", coded=True)
    expect(trial.post("statistician", "/reports", {"kind": "open"}), 202)
    assert "queued" in expect(trial.get("dsmb", "/reports/1/pdf"), 409)["detail"]
    assert all("Randomized | 0 |" in text_of(trial, kind) for kind in ("open", "closed"))
    assert "There has been no planned look" in text_of(trial, "history")


@one_database
def test_a_missing_toxicity_tips_the_next_dose(new_trial, work):
    arms = [{"id": arm, "dose": dose} for dose, arm in enumerate(ARMS, 1)]
    policy = {"kind": "boin", "target": 0.25, "cohort": 4, "start": CONTROL}
    settings = {"models": {}, "quantities": {}, "looks": {"count": "on_demand"}, "max_participants": 24}
    trial = new_trial(design(arms=arms, allocation=policy, **settings))
    trial.report(*({"participant": who, "value": None if who == "P0" else 0} for who in trial.enrol(4)))
    work()
    trial.report(*({"participant": who, "value": 0} for who in trial.enrol(1)))
    work()
    assert trial.table()[GOOD] == 1
    text = text_of(trial, "closed")
    assert f"No rule acts. The next cohort gets {GOOD}." in text
    assert (
        f"set against. The next cohort gets {CONTROL}." in text
    )  # 1 in 5 is above the boundary for escalation, 0.197.
    assert "codes cannot hide" in str(
        expect(trial.post("statistician", "/reports", {"kind": "closed", "coded": True}), 422)
    )
