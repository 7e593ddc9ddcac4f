from tests.api.client import expect
from tests.api.fixtures import one_database


@one_database
def test_json_sent_as_a_form_is_told_the_header_that_it_lacks(trial):
    headers = trial.headers("site") | {"Content-Type": "application/x-www-form-urlencoded"}
    answer = trial.http.post(f"{trial.path}/allocations", content='{"participant": "P1"}', headers=headers)
    assert "Content-Type: application/json" in expect(answer, 422)["detail"]
