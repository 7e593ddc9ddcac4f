from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from app.conduct import jobs, tables
from workers.handlers import HANDLERS


def expire(service):
    with service.database.write() as connection:
        connection.execute(tables.jobs.update().values(deadline=datetime.now(UTC)))
    service.broker.sent.clear()
    jobs.sweep(service)


def runs(service):
    with service.database.read() as connection:
        return len(connection.execute(select(tables.runs)).all())


def test_a_message_delivered_twice_runs_once_and_a_lost_one_is_sent_again(trial, service):
    trial.request()
    jobs.sweep(service)
    assert service.broker.sent == [1]
    expire(service)
    assert service.broker.sent == [1]
    jobs.run(service, 1, HANDLERS)
    jobs.run(service, 1, HANDLERS)
    expire(service)
    assert (runs(service), service.broker.sent) == (1, [])


def test_a_worker_that_lost_its_lease_stores_nothing(trial, service):
    trial.request()
    stale = jobs.claim(service, 1)
    assert trial.read("/analyses/1")["status"] == "running"
    expire(service)
    fresh = jobs.claim(service, 1)
    with pytest.raises(jobs.LeaseLostError):
        HANDLERS["analysis"](service, stale)
    assert runs(service) == 0
    HANDLERS["analysis"](service, fresh)
    assert runs(service) == 1


def test_a_job_that_keeps_killing_its_worker_fails(trial, service):
    trial.request()
    for _ in range(jobs.MAX_ATTEMPTS):
        assert jobs.claim(service, 1)
        expire(service)
    assert service.broker.sent == []
    assert trial.read("/analyses/1")["status"] == "failed"
