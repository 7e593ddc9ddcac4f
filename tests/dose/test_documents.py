"""What `check` refuses of a dose-finding design, and the table of pathways."""

import pytest

from tests.cli.commands import equipoise
from tests.dose.designs import BOIN, THREE, crm, document_of, escalation

__all__ = ["equipoise"]


def contour(*points):
    document = document_of("efftox")
    document["quantities"]["desirability"]["contour"] = [{"efficacy": x, "toxicity": y} for x, y in points]
    return document


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (crm([0.05, 0.25, 0.25, 0.4, 0.6]), "the skeleton must increase"),
        (crm([0.05, 0.25], doses=5), "one rate for each of the 5 arms"),
        (contour((0.5, 0), (0.4, 0.25), (1, 0.65)), "no contour fits"),
        (contour((0.5, 0.1), (0.7, 0.25), (1, 0.65)), "no contour fits"),
        (escalation(BOIN, allocation=BOIN), "allocation.start"),
        (escalation(BOIN | {"start": "d9"}), "unknown arm"),
        (escalation(BOIN | {"too_low": 0.4}), "must increase"),
        (escalation(THREE, arms=[{"id": "d1", "dose": 20}, {"id": "d2", "dose": 10}]), "from the lowest dose up"),
        (escalation(THREE, endpoints={"toxicity": {"type": "binary", "better": "higher"}}), "better: lower"),
        (escalation(THREE, looks={"count": "outcomes", "every": 3}), "leave out `looks`"),
        (escalation(THREE | {"safety": {"overdose": "risk > 0.3"}}), "risk"),
    ],
)
def test_check_names_the_cause(equipoise, document, cause):
    done = equipoise("check", document)
    assert (done.code, cause in done.err) == (2, True), done.err


def test_pathways_list_what_follows_each_result(equipoise):
    found = equipoise("pathways", escalation(THREE), "--history", "1nnn 2NTN", "--cohorts", 1, "--json").json
    assert found["next"] == "d2"
    assert [(row["result_1"], row["then"], row["excluded"]) for row in found["pathways"][:2]] == [
        ("NNN", "d3", ""),
        ("NNT", "d1", "d2, d3, d4, d5"),
    ]
    assert "stop: no dose" in equipoise("pathways", crm()).out


@pytest.mark.parametrize(
    ("document", "options", "cause"),
    [
        (crm(), ["--history", "6NNN"], "a level from 1 to 5"),
        (crm(), ["--history", "1TTT 1NNN"], "the trial has ended"),
        (crm(), ["--cohorts", "9"], "at most 2,000 pathways"),
        (document_of("bandit"), [], "dose escalation"),
    ],
)
def test_pathways_refuse(equipoise, document, options, cause):
    done = equipoise("pathways", document, *options)
    assert (done.code, cause in done.err) == (2, True), done.err
