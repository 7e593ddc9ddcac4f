"""`equipoise simulate`: a design's operating characteristics."""

import argparse
from pathlib import Path

from app.cli.display import print_json, print_table
from app.cli.reporting import add_option, write_simulation
from app.cli.simulating import add_options, cell, crossed, print_headline, read_plan, run_plan
from app.simulation.summary import Row

BY_ARM = ("success", "type_i_error", "selected", "dropped", "participants", "events", "effect_bias", "effect_coverage")
BY_POPULATION = ("success_by_population", "futility_by_population", "participants_by_population")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("design", type=Path, metavar="DESIGN", help="a design, in YAML or JSON")
    add_options(parser)
    parser.add_argument("--examples", type=int, default=0, metavar="K", help="also show K trials look by look")
    add_option(parser, "--report", "the simulation report")


def run(arguments: argparse.Namespace) -> int:
    plan = read_plan(arguments.design, arguments, arguments.examples)
    result = run_plan(plan, arguments.jobs)
    write_simulation(plan.design, result, arguments.report)
    if arguments.json:
        print_json(result)
        return 0
    print_headline(result)
    rows = result["characteristics"]
    by_arm = [row for row in rows if row["measure"] in BY_ARM and row["arm"]]
    print_table("By arm", crossed(by_arm, ("scenario", "arm")), ("scenario", "arm", *BY_ARM))
    by_population = [row for row in rows if row["measure"] in BY_POPULATION]
    print_table("By population", crossed(by_population, ("scenario", "arm", "population")))
    sizes = [row for row in rows if row["measure"] == "participants_quantile"]
    print_table("Quantiles of the number of participants", crossed(sizes, ("scenario",), "probability"))
    for worst in result["worst_type_i_error"][:1]:
        print(f"\nThe family-wise type I error is at its worst in {worst['scenario']}: {cell(worst)}.")
    for example in result["example_trials"]:
        print_table(f"Trial {example['trial']} of {example['scenario']}", [_look(look) for look in example["looks"]])
    return 0


def _look(look: Row) -> Row:
    shares = (f"{row['arm']} {row['probability']:.2f}" for row in look["allocation"] if row["population"] == "all")
    decisions = (
        f"{row['rule']}: {row['arm']}" + ("" if row["population"] == "all" else f" in {row['population']}")
        for row in look["decisions"]
    )
    return {
        "look": look["look"],
        "day": round(look["day"]),
        "participants": look["participants"],
        "allocation": ", ".join(shares) or None,
        "decisions": "; ".join(decisions),
    }
