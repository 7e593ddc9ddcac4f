"""Reports from the command line. The libraries that write them are loaded only if one is asked for."""

import argparse
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from hashlib import file_digest
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.files import target
from app.design import Design
from app.engine.analysis import Analysis
from app.engine.charts import chart_rows
from app.engine.results import Row

if TYPE_CHECKING:
    from app.reports.document import Report


def add_option(parser: argparse.ArgumentParser, name: str, what: str) -> None:
    words = f"write {what} to FILE.html or FILE.pdf; may be repeated"
    parser.add_argument(name, type=_target, action="append", default=[], metavar="FILE", help=words)


class DsmbReports:
    """Give `more` to the analysis, and then `write` its results."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.more = self._keep if arguments.report or arguments.open_report else None

    def _keep(self, design: Design, analysis: Analysis) -> Row:
        self.analysis = analysis
        return chart_rows(design, analysis)

    def write(self, design: Design, results: Row, notes: Sequence[str]) -> None:
        if not self.more:
            return
        from app.reports import dsmb, wording
        from app.reports.course import Analysed, Course
        from app.reports.meeting import Meeting, Origin

        arguments, proposal, effort = self.arguments, self.analysis.proposal, self.analysis.computed.evidence().effort
        day, as_of = float(proposal.look.day[0]), arguments.as_of
        cut = wording.time(as_of) if as_of else "undated, so every window counts as closed"
        facts = [("Data", arguments.data.name), ("Data cut", wording.capital(cut)), _written()]
        provenance = [("Design's hash", results["design_hash"]), *(("Note on the data", note) for note in notes)]
        if arguments.data.is_file():
            with arguments.data.open("rb") as file:
                provenance.insert(0, ("Data's SHA-256", file_digest(file, "sha256").hexdigest()))
        provenance.append(
            ("Software", wording.versions({name: version(name) for name in ("equipoise", "numpy", "scipy")}))
        )
        # A rerun for the tipping point needs the design as it was analysed, which may wait longer for outcomes.
        analysed = Analysed(1, day, self.analysis.values.design, results, "file")
        meeting = Meeting(
            Origin(facts, f"Data cut {cut}." if as_of else "Undated data."),
            Course(design, as_of and as_of - timedelta(day), day),
            analysed,
            self.analysis.values.cut,
            proposal.before,
            proposal.look,
            int(effort.seeds[0]),
            effort.precision,
            wording.Names(design),
            dated=as_of is not None,
            provenance=provenance,
        )
        for paths, make in ((arguments.report, dsmb.closed_report), (arguments.open_report, dsmb.open_report)):
            if paths:
                _save(make(meeting), paths)


def write_simulation(design: Design, result: Row, paths: Sequence[Path]) -> None:
    if paths:
        from app.reports.meeting import Origin
        from app.reports.simulation import simulation_report

        _save(simulation_report(design, result, Origin([_written()])), paths)


def _written() -> tuple[str, str]:
    return "Written", f"{datetime.now(UTC):%d %b %Y, %H:%M} UTC".removeprefix("0")


def _save(report: "Report", paths: Sequence[Path]) -> None:
    from app.reports.html import to_html
    from app.reports.pdf import to_pdf

    for path in paths:
        path.write_bytes(to_pdf(report) if path.suffix.lower() == ".pdf" else to_html(report))


def _target(text: str) -> Path:
    path = target(text)
    if path.suffix.lower() not in (".html", ".pdf"):
        raise argparse.ArgumentTypeError(f"{text} must end in .html or .pdf")
    return path
