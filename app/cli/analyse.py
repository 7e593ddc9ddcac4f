"""`equipoise analyse`: one look at a data file."""

import argparse
import sys
from pathlib import Path

from app.cli.display import print_json, print_table
from app.cli.files import moment, read_data, read_file
from app.cli.reporting import DsmbReports, add_option
from app.cli.sensitivity import present_priors, with_sensitivity
from app.design import read_design
from app.edc.analysis import analyse_cohort
from app.edc.mapping_checks import read_mapping
from app.edc.studies import participants_or_counts
from app.engine.results import Row
from app.infra.memory import uncollected


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("design", type=Path, metavar="DESIGN", help="a design, in YAML or JSON")
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help="CSV, Excel, REDCap, ODM, SAS transport or Dataset-JSON; or counts by arm",
    )
    parser.add_argument(
        "--mapping", type=Path, help="without one, the columns are participant, arm, and each factor and endpoint"
    )
    parser.add_argument(
        "--as-of", type=moment, metavar="DATE", help="when the data were cut, for a file with a column randomized_at"
    )
    parser.add_argument("--sensitivity", type=Path, metavar="FILE", help="other priors to repeat the analysis under")
    add_option(parser, "--report", "the DSMB's closed report")
    add_option(parser, "--open-report", "its open report")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    design = read_file(arguments.design, read_design)
    design_hash = design.hash
    design = with_sensitivity(design, arguments.sensitivity) if arguments.sensitivity else design
    mapping = arguments.mapping and read_file(arguments.mapping, lambda text: read_mapping(text, design))
    reports = DsmbReports(arguments)
    with uncollected():
        cohort = read_data(arguments.data, lambda file: participants_or_counts(design, file, mapping, arguments.as_of))
        results = analyse_cohort(design, cohort, reports.more)
    results |= {"design_hash": design_hash, "as_of": arguments.as_of and arguments.as_of.isoformat()}
    reports.write(design, results, cohort.notes)
    for note in cohort.notes:
        print(f"Note: {note}.", file=sys.stderr)
    if arguments.json:
        print_json(results)
    else:
        _present(design.title, results)
    if results["failure"]:
        print(f"These numbers cannot be trusted: {results['failure']}", file=sys.stderr)
    return 1 if results["failure"] else 0


def _present(title: str, results: Row) -> None:
    look = "The final analysis" if results["final"] else "An interim analysis"
    cut = f", as of {results['as_of']}" if results["as_of"] else ". With no dates, every window counts as closed"
    print(f"{title}\n  {look} of {results['participants']:,} participants{cut}.")
    print_table("Outcomes", results["counts"])
    print_table("Posterior means and credible intervals", results["estimates"])
    print_table("Effects", results["effects"])
    print_table("Quantities, before any rule acts", results["quantities"])
    print_table("Quantities for the safety rules", results["safety_quantities"])
    present_priors(results)
    print_table("Decisions", results["decisions"])
    if not results["decisions"]:
        print("\nNo rule acts.")
    if results["ending"]:
        print(f"\nThe trial ends: {results['ending'].replace('_', ' ')}.")
    else:
        print_table("Allocation from now on", results["allocation"])
