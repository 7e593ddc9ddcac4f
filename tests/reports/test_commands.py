"""Reports from the command line."""

import pytest

from tests.api.client import ARMS, SUPERIOR, design
from tests.reports.reading import html_text, pdf_text

SCENARIOS = {"accrual": {"per_day": 5}, "scenarios": {"null": {"truth": {"death": dict.fromkeys(ARMS, 0.3)}}}}


@pytest.mark.parametrize("dated", [False, True])
def test_analyse_writes_both_reports(dated, equipoise, tmp_path):
    rows = [f"P{n},{ARMS[n % 3]},severe,{'' if n > 86 else int(n % 4 == 0)},2030-01-{1 + n // 4:02}" for n in range(90)]
    lines = ["participant,arm,severity,death,randomized_at", *rows]
    (tmp_path / "data.csv").write_text("\n".join(line if dated else line.rpartition(",")[0] for line in lines))
    files = [
        "--report",
        tmp_path / "closed.pdf",
        "--report",
        tmp_path / "closed.HTML",
        "--open-report",
        tmp_path / "open.html",
    ]
    results = equipoise(
        "analyse", design(), tmp_path / "data.csv", "--json", *files, *["--as-of", "2030-06-01"] * dated
    ).json
    for text in (pdf_text((tmp_path / "closed.pdf").read_bytes()), html_text((tmp_path / "closed.HTML").read_text())):
        assert all(f"{row['value']:.4f}" in text for row in results["quantities"])
        assert "3 (3.3%) are missing" in text
        assert ("Data cut 1 Jun 2030" if dated else "Undated data") in text
    assert "zz" not in html_text((tmp_path / "open.html").read_text())


def test_simulate_writes_its_report(equipoise, tmp_path):
    document = design(max_participants=240, rules=[SUPERIOR | {"when": "p_benefit > 0.9"}])
    options = ("--trials", 200, "--jobs", 1, "--examples", 1, "--json", "--report", tmp_path / "report.pdf")
    result = equipoise("simulate", document, SCENARIOS, *options).json
    text, worst = pdf_text((tmp_path / "report.pdf").read_bytes()), result["worst_type_i_error"][0]
    assert f"{worst['value']:.1%} ± {100 * worst['error']:.1f}" in text
    assert f"design {result['design_hash'][:12]}" in text
    assert "Trial 0 of null" in text


@pytest.mark.parametrize(("name", "cause"), [("report.docx", "must end in .html or .pdf"), ("no/r.pdf", "no folder")])
def test_a_bad_target_is_refused_before_the_work(name, cause, equipoise, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        equipoise("simulate", design(), SCENARIOS, "--report", tmp_path / name)
    assert cause in capsys.readouterr().err
