"""The pages under designs of every shape."""

import re
from html import unescape

import pytest

from app.design import read_design
from app.stats.factors import Categorical
from app.web import documents
from tests.api.routes import routes
from tests.api.tour import WHY, ok
from tests.web.reader import Reader

# Between them: cohorts, lines, domains, visits, and every kind of value.
SHAPES = ["boin", "gbm-agile", "remap-cap", "lecanemab-201", "multi-course", "tolerated-schedule"]
SLOW = ["remap-cap"]  # To analyse.


def answers(page, number):
    """The first of each field's choices, and this number wherever one is asked for."""
    chosen = re.findall(r'type="radio" id="[^"]*" name="([^"]*)" value="([^"]*)"', page.text)
    chosen += re.findall(r'<select id="[^"]*" name="([^"]*)".*?<option value="([^"]+)"', page.text)
    typed = re.findall(r'<input id="field-value[^"]*" name="([^"]*)"', page.text)
    return {name: unescape(value) for name, value in chosen} | dict.fromkeys(typed, str(number))


def test_each_example_s_design_is_the_same_after_a_turn_in_the_editor():
    for name in documents.examples():
        design = read_design(documents.example(name, "design"))
        text = documents.design_text(design)
        assert read_design(text).document == design.document, name
        assert documents.examples()[name] == design.title
        assert ("rules:" in text) == ("rules:" in documents.example(name, "design")), name


@pytest.mark.parametrize("name", SHAPES)
def test_a_site_can_randomize_and_report_and_every_page_opens(name, new_trial, http, work):
    design = read_design(documents.example(name, "design"))
    trial = new_trial(design.document, activate=False)
    site, statistician = (Reader(http, trial.tokens[role]) for role in ("site", "statistician"))
    if design.blinding == "double":
        counts = {f"counts.{arm}": "2" for arm in design.layout.arms}
        statistician.fill("kits/lot", counts | {"lot": "L1", "expires_on": "2099-01-01", "site": "north"})
    assert "The trial is open" in statistician.fill("activate")

    site.open("randomize")
    numbers = {
        f"factors.{at}": str(each.min) for at, each in design.factors.items() if not isinstance(each, Categorical)
    }
    site.send(answers(site.page, 1) | numbers | {"participant": "P0", "domains": list(design.domains)})
    site.send({"eligible": "yes", "consent": "yes"})
    confirmation = site.send()
    rows = trial.read("/allocations")["items"]
    assert rows
    assert all((row["kit"] or row["arm"]) in confirmation for row in rows)

    ok(trial.post("statistician", "/clock", {"advance_days": 600}))
    site.open("participant?participant=P0")
    links = re.findall(r'href="([^"]*/outcome\?[^"]*)"', site.page.text)
    doses = [each.doses[0] for each in design.endpoints.values() if each.type == "dose_received"]
    for link in links:
        site.open(unescape(link))
        site.send(answers(site.page, (*doses, 1)[0]))
    assert len(trial.read("/outcomes")["items"]) == len(links) > 0

    statistician.fill("analyses/new", WHY | {"kind": "preview"})
    if name not in SLOW:
        work()
        assert "How to reproduce it" in statistician.open(statistician.path)
    for page in routes(http):
        if page.is_page and page.method == "GET" and "statistician" in page.roles:
            assert page.call(http, trial.headers("statistician")).status_code < 500, page.name
