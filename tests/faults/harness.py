"""Trials that run under faults, and the comparison of what they hold afterwards with what their clients were told."""

import io
import math
import random
import re
import time
from collections import Counter
from contextlib import ExitStack, redirect_stdout

from app.cli.init import initialise
from app.cli.main import main
from app.conduct import checkpoints
from app.conduct.service import open_service
from app.infra.settings import Settings
from tests.api.client import Trial, design, expect
from tests.faults.clients import Clients
from tests.faults.faults import Faults
from tests.faults.forking import ForkingDeployment
from tests.servers import Postgres, Redis, running, wait_until
from tests.service.deployments import deployed

CLIENTS, LOOK_EVERY, KITS_A_FAULT = 32, 15, 30
LOOKS = {"count": "outcomes", "every": LOOK_EVERY}
DESIGNS = {
    "adaptive": design(looks=LOOKS),
    "blocks": design(looks=LOOKS, blinding="double", allocation={"kind": "blocks", "strata": ["site", "severity"]}),
    "minimization": design(looks=LOOKS, allocation={"kind": "minimization", "factors": ["site", "severity"]}),
}


def run(folder, *, production, size, seed, seconds=math.inf, tell=lambda _: None):
    """Inflict so many faults, or as many as fit the time. Counts what happened, and raises if a write is wrong."""
    with ExitStack() as stack:
        servers, urls = {}, {}
        if production:
            servers = {"postgres": stack.enter_context(running(Postgres)), "redis": stack.enter_context(running(Redis))}
            urls = {"database_url": servers["postgres"].create_database(), "broker_url": servers["redis"].url}
        files = {"data_dir": folder / "store", "checkpoint_file": folder / "checkpoints.jsonl"}
        settings = Settings(**files, **urls, secret_key="k" * 32, tick_seconds=0.5)
        admin, service = initialise(settings, admin="Root"), open_service(settings)
        stack.callback(service.database.engine.dispose)
        service.broker.is_alive()
        deployment = stack.enter_context(deployed(settings, folder, ForkingDeployment))
        deployment.start("api", "worker", "beat")
        deployment.wait_for(status="ok")
        trials = [_set_up(deployment, admin, name, size) for name in DESIGNS]

        faults, clients = (
            Faults(deployment, service.database, servers, random.Random(seed)),
            Clients(deployment.port, trials),
        )
        found, deadline = Counter(), time.monotonic() + seconds
        with clients.running(CLIENTS, seed):
            for number, kind in enumerate(faults.deck(size), 1):
                _inflict(kind, faults, clients)
                tell(f"{number} {kind}: {clients.seen['writes']:,} writes so far")
                found.update([kind, "faults"])
                if time.monotonic() > deadline:
                    break

        found += clients.seen + Counter({"jobs cut short": faults.jobs_cut_short, "exits": faults.exits})
        wait_until(lambda: faults.restart_exited() or _is_healthy(deployment), "every part to be back", seconds=300)
        for trial in trials:
            answers, values = clients.answers[trial.name], clients.values[trial.name]
            check_writes(trial, answers, values)
            found["looks"] += check_looks(trial, len(values) // LOOK_EVERY)
            check_export(trial, folder)
            found["allocations"] += len(answers)
        service.database.engine.dispose()
        assert checkpoints.check(service, checkpoints.read(settings.checkpoints)) == []
        assert not re.search(r"zzcontrol|zzgood|zzpoor|eq_", deployment.log.read_text(errors="replace"))
        return found


def _set_up(deployment, admin, name, size):
    trial = Trial(deployment.http, admin, DESIGNS[name], name=name, activate=False)
    for _ in range(0, size, 20) if DESIGNS[name]["blinding"] == "double" else ():
        trial.supply(20 * KITS_A_FAULT, "north")
    expect(trial.post("statistician", "/activate"), 200)
    return trial


def _inflict(kind, faults, clients):
    """At a random moment of a rush. Afterwards, as many writes as there are clients must succeed."""
    faults.await_target(kind)
    with ExitStack() as fault:
        with clients.rush():
            time.sleep(faults.chance.uniform(0.05, 0.4))
            fault.enter_context(faults.inflicted(kind))
            time.sleep(0.2)
        time.sleep(faults.chance.uniform(0, 1))
    wanted = clients.seen["writes"] + CLIENTS

    def has_recovered():
        clients.check()
        faults.restart_exited()
        return clients.seen["writes"] >= wanted

    with clients.rush():
        wait_until(has_recovered, f"writes after '{kind}'", seconds=300)


def _is_healthy(deployment):
    return deployment.http.get("/health").json()["status"] == "ok"


def check_writes(trial, answers, values):
    """Every request was answered in the end, so the store must hold those writes and no others."""
    stored, told = trial.listed("/allocations"), "kit" if trial.kits else "arm"
    assert [row["number"] for row in stored] == list(range(1, len(answers) + 1))
    columns = ("participant", "number", "randomized_at", told)
    assert {tuple(row[name] for name in columns) for row in stored} == {
        tuple(answer[name] for name in columns) for answer in answers.values()
    }
    if trial.kits:
        assert len({row["kit"] for row in stored}) == len(stored)
        assert all(trial.kits[row["kit"]] == row["arm"] for row in stored)
    versions = {}
    for row in trial.listed("/outcomes"):
        versions.setdefault(row["participant"], []).append(row["value"])
    assert versions == values


def check_looks(trial, due):
    """Each is released once, by itself or merged into a later one. Gives the number of releases."""

    def settled():
        looks = trial.listed("/analyses")
        assert all(look["review"] != "held" for look in looks), looks
        for look in looks:
            if look["review"] == "queried":  # Chance alone raises a doubt now and then.
                expect(trial.post("statistician", f"/analyses/{look['id']}/clear", {"reason": "Chance"}), 200)
        return looks and looks[-1]["look"] >= due and looks[-1]["review"] == "released" and looks

    looks = wait_until(settled, f"look {due} of {trial.name}", seconds=300, pause=0.5)
    in_full = [trial.read(f"/analyses/{look['id']}") for look in looks]
    assert [number for look in in_full for number in (*look["merged_looks"], look["look"])] == list(range(1, due + 1))
    assert all((look["review"], len(look["runs"])) == ("released", 1) for look in in_full)
    assert trial.read("/probabilities")["release"] == len(looks)
    return len(looks)


def check_export(trial, folder):
    path = folder / f"{trial.name}.zip"
    path.write_bytes(trial.get("statistician", "/export").content)
    with redirect_stdout(io.StringIO()) as printed:
        code = main(["verify", str(path)])
    assert code == 0, printed.getvalue()
