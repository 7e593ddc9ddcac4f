"""An analysis's priors and its sensitivity to them, for people."""

from pathlib import Path

from app.cli.display import print_table
from app.cli.files import read_file
from app.design import Design, parse_design
from app.design.reading import read
from app.engine.results import Row

CONFLICT = 0.05

_TITLES = {
    "quantities": "Quantities under each prior",
    "effects": "Effects under each prior",
    "decisions": "Decisions under each prior",
    "margins": "The probability of a benefit above each margin",
    "utilities": "Expected utilities",
    "tipping_points": "Tipping points: the rules that act below and above each value",
    "failures": "Numbers that cannot be trusted",
}


def with_sensitivity(design: Design, path: Path) -> Design:
    """The design with the file's `sensitivity` in place of its own."""

    def parse(raw: object) -> Design:
        own = raw if isinstance(raw, dict) and set(raw) == {"sensitivity"} else {"sensitivity": raw}
        return parse_design(design.document | own)

    return read_file(path, lambda text: read(text, parse))


def present_priors(results: Row) -> None:
    print_table("Informative priors", results["priors"])
    for row in results["priors"]:
        if row["conflict"] is not None and row["conflict"] < CONFLICT:
            print(f"  The data of {row['arm']} conflict with the evidence in its prior.")
    for name, title in _TITLES.items() if results["sensitivity"] else ():
        print_table(title, results["sensitivity"][name])
