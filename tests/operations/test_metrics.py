"""What Prometheus reads. `promtool test rules monitoring/alerts_test.yml` tests the rules themselves."""

import logging
import re
from datetime import timedelta
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.conduct import health, looks, monitoring
from tests.api.client import ARMS, INFERIOR, design, expect
from tests.api.fixtures import one_database
from tests.api.people import bearer

RULES = Path(__file__).parents[2] / "monitoring" / "alerts.yml"


@pytest.fixture
def scrape(http, service, monkeypatch):
    monkeypatch.setattr(monitoring, "REREAD_SECONDS", 0)

    def samples():
        response = http.get("/metrics", headers=bearer(monitoring.token(service)))
        assert response.status_code == 200
        families = text_string_to_metric_families(response.text)
        return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}

    return samples


def overdue(samples, trial="t1"):
    return samples["equipoise_look_overdue_seconds", "test", trial]


@one_database
def test_only_its_own_token_reads_the_metrics_and_that_reads_nothing_else(trial, http, admin, service):
    for headers in (None, bearer(admin), bearer("eqm_0"), trial.headers("statistician")):
        expect(http.get("/metrics", headers=headers), 401)
    expect(http.get(trial.path, headers=bearer(monitoring.token(service))), 401)


def test_a_look_is_overdue_until_it_is_computed_whether_or_not_a_scheduler_runs(trial, service, work, scrape):
    trial.play(59)
    service.sources.now.time += timedelta(hours=1)
    assert overdue(scrape()) == 0
    trial.play(1)
    service.sources.now.time += timedelta(hours=1)
    trial.play(60)  # A second look falls due, and the first is no less late for it.
    assert overdue(scrape()) == pytest.approx(3600, abs=2)
    looks.start_due_looks(service)
    service.sources.now.time += timedelta(hours=2)
    assert overdue(found := scrape()) == pytest.approx(7200, abs=2)
    assert found["equipoise_jobs", "trials", "queued"] == 1
    work()
    assert (overdue(found := scrape()), found["equipoise_jobs", "trials", "queued"]) == (0, 0)
    assert found["equipoise_participants", "test", "t1"] == 120
    assert found["equipoise_request_seconds_count", "allocation", "2xx"] == 120


@one_database
def test_a_worker_is_down_once_it_has_been_silent(service, scrape, monkeypatch):
    health.beat(service, "worker")
    assert [scrape()["equipoise_up", part] for part in ("worker", "scheduler", "database")] == [1, 0, 1]
    monkeypatch.setattr(health, "SILENCE", timedelta(0))
    assert scrape()["equipoise_up", "worker"] == 0


@one_database
def test_a_trial_whose_decision_awaits_approval_looks_like_one_with_no_decision(
    new_trial, service, work, scrape, caplog
):
    caplog.set_level(logging.INFO, "app")
    document = design(review="decisions", rules=[INFERIOR])
    deciding, quiet = (new_trial(document, name=name) for name in ("t1", "t2"))
    for _ in range(2):
        deciding.play(60, dict(zip(ARMS, [0.1, 0.1, 0.9], strict=True)))
        quiet.play(60, dict.fromkeys(ARMS, 0.5))
        work()
    assert [[look["review"] for look in each.analyses()] for each in (deciding, quiet)] == [
        ["pending"],
        ["released"] * 2,
    ]
    service.sources.now.time += timedelta(days=3)
    found = scrape()
    assert {key[:-1]: value for key, value in found.items() if "t1" in key} == {
        key[:-1]: value for key, value in found.items() if "t2" in key
    }
    expect(deciding.post("dsmb", "/analyses/1/approve"), 200)
    assert overdue(found := scrape()) < 1
    assert not re.search("zz|approve|analys", str(found))
    logged = {record.fields["route"] for record in caplog.records if record.msg == "request"}
    assert {"randomize", "unblinded"} <= logged - {"approve_analysis"} == logged


@one_database
def test_every_alert_reads_metrics_that_exist(trial, scrape):
    assert set(re.findall(r"equipoise_\w+", RULES.read_text())) <= {key[0] for key in scrape()}
