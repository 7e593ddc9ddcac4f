"""The design that was simulated is the design that runs. `python -m tests.parity` plays whole trials."""

import shutil

import pytest

from app.engine import single
from tests.parity.play import EXAMPLES, check_parity
from tests.reports.reading import check_closed_report


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_three_looks_of_each_example(example, tmp_path):
    check_parity(example, tmp_path, looks=3, afterwards=check_closed_report)


@pytest.fixture
def small(tmp_path):
    folder = shutil.copytree(EXAMPLES[0].with_name("best-of-four"), tmp_path / "example")
    design = (folder / "design.yaml").read_text().replace("first: 200, every: 100", "first: 30, every: 30")
    (folder / "design.yaml").write_text(design.replace("max_participants: 2000", "max_participants: 120"))
    return folder


def test_a_whole_trial_with_late_outcomes_dropout_and_late_releases(small, tmp_path):
    with (small / "scenarios.yaml").open("a") as file:
        file.write("release_delay_days: 2\nendpoints: {failure: {delay_days: 3, dropout: 0.1}}\n")
    assert check_parity(small, tmp_path, looks=100) == 4


def test_a_whole_trial_whose_looks_are_put_off_as_its_arms_fill(tmp_path):
    assert check_parity(EXAMPLES[0].with_name("marker-match"), tmp_path, looks=100) >= 8


def test_a_live_engine_that_differed_would_be_noticed(small, tmp_path, monkeypatch):
    analyse = single.analyse

    def shifted(design, state, data, *rest, **options):
        data.outcomes["failure"].value[0, 0] = 1 - data.outcomes["failure"].value[0, 0]
        return analyse(design, state, data, *rest, **options)

    monkeypatch.setattr(single, "analyse", shifted)
    with pytest.raises(AssertionError, match="quantities at look 1"):
        check_parity(small, tmp_path, looks=1)
