"""`equipoise demo`: start the service in a temporary folder, and play a trial through its API."""

import argparse
import signal
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import httpx
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from app.cli.client import Client
from app.cli.files import read_file
from app.cli.init import initialise
from app.cli.rehearsal import Rehearsal
from app.cli.serve import embedded
from app.cli.showcase import Showcase
from app.design import read_design
from app.infra.settings import Settings
from app.simulation.checks import read_scenarios

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "demo"
SCENARIO = "drug_b_wins"
BAR = 24


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, help="by default, any free port")
    parser.add_argument("--exit", action="store_true", help="stop the service when the trial ends")


def run(arguments: argparse.Namespace) -> int:
    design = read_file(EXAMPLE / "design.yaml", read_design)
    scenarios = read_file(EXAMPLE / "scenarios.yaml", lambda text: read_scenarios(text, design))
    scenario, showcase = scenarios.complete(SCENARIO), Showcase()
    rates = ", ".join(f"{arm} {rate:.0%}" for arm, rate in scenario.truth[design.primary_endpoint].items())
    print(f"{design.title}\nThe true death rates, which the service does not know: {rates}.", flush=True)
    for number in (signal.SIGINT, signal.SIGTERM):  # A shell's background job starts out deaf to the first.
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="equipoise-demo-")))
        # Whatever the environment says, the demo must never reach a real deployment's database or broker.
        settings = Settings.model_construct(data_dir=folder, tick_seconds=0.25, log_level="WARNING")
        token = initialise(settings, admin="demo")
        url = stack.enter_context(embedded(settings, port=arguments.port, build=showcase.build))
        http = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
        print(f"The API, a worker and the scheduler are running at {url}.", flush=True)
        rehearsal = Rehearsal(Client(http, "demo", token), design, scenario, seed=1)
        _play(rehearsal)
        _point(url, rehearsal)
        if not arguments.exit:
            showcase.furnish(design, scenarios, SCENARIO)
            print(f"\nSee the trial as each role, in your browser\n  {url}/demo")
            print("\nThe service stays up until Ctrl-C, which also deletes its data.", flush=True)
            with suppress(KeyboardInterrupt):
                signal.pause()
    return 0


def _play(rehearsal: Rehearsal) -> None:
    with Progress(TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), "randomized") as progress:
        task = progress.add_task("Day 0", total=rehearsal.design.max_participants)
        for look in rehearsal.play():
            progress.update(task, completed=rehearsal.randomized, description=f"Day {rehearsal.day}")
            if look:
                progress.console.print(_summary(look), markup=False, highlight=False, soft_wrap=True)


def _summary(look: dict[str, Any]) -> str:
    values = {(row["name"], row["arm"]): f"{row['value']:.3f}" for row in look["quantities"]}
    shares = {row["arm"]: row["probability"] for row in look["allocation"]}
    lines = [
        f"\nLook {look['look']}, with {look['participants']} randomized",
        f"  {'arm':12}{'deaths':>8}{'Pr(best)':>10}{'Pr(benefit)':>13}{'' if look['ending'] else '  allocation'}",
    ]
    for row in look["counts"]:
        arm, deaths = row["arm"], f"{row['events']}/{row['observed']}"
        share = "" if look["ending"] else f"  {shares[arm]:4.0%} {'#' * round(BAR * shares[arm])}"
        best, benefit = (values.get((name, arm), "") for name in ("p_best", "p_benefit"))
        lines.append(f"  {arm:12}{deaths:>8}{best:>10}{benefit:>13}{share}")
    lines += [f"  The rule {row['rule']} acts on {row['arm']}: {row['action']}." for row in look["decisions"]]
    if look["ending"]:
        verdicts = ", ".join(f"{row['verdict']} for {row['arm']}" for row in look["verdicts"]) or "no verdict"
        lines.append(f"\nThe trial has ended with {verdicts}.")
    return "\n".join(lines)


def _point(url: str, rehearsal: Rehearsal) -> None:
    audit = rehearsal.statistician.get("audit/verification")
    print(f"Its audit log has {audit['entries']:,} entries, and is {'intact' if audit['intact'] else 'NOT intact'}.")
    print(f"\nWhere to look\n  {url}/health\n  {url}/openapi.json\n\nAs the trial's statistician")
    print(f"  export EQUIPOISE_TOKEN={rehearsal.statistician.token}")
    for path in ("probabilities", "analyses/1", "allocations?limit=3"):
        print(f"""  curl -H "Authorization: Bearer $EQUIPOISE_TOKEN" '{url}/api/v1/trials/demo/{path}'""", flush=True)
