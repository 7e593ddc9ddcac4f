"""Randomizing reads a few rows, however many kits there are, even before PostgreSQL has statistics."""

import pytest

from app.conduct import allocations
from app.conduct.history import changing
from app.conduct.roles import Actor, Role
from tests.api.client import design, expect

ROWS_READ = """
SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = current_schema()::regnamespace
"""


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_an_allocation_scans_no_sites_kits(new_trial, service):
    with service.database.read() as connection:
        connection.exec_driver_sql("ALTER TABLE kits SET (autovacuum_enabled = false)")
    trial = new_trial(design(blinding="double", allocation={"kind": "blocks"}), activate=False)
    for _ in range(2):
        trial.supply(3300, "north")
    expect(trial.post("statistician", "/activate"), 200)
    with changing(service, trial.name, Actor("nurse", Role.SITE, "north")) as history:
        before = history.connection.exec_driver_sql(ROWS_READ).scalar()
        for number in range(20):
            allocations.randomize(history, participant=f"P{number}", factors={"severity": "severe"})
        assert 20 < history.connection.exec_driver_sql(ROWS_READ).scalar() - before < 3000
