"""CPU time of dose finding beside R's dfcrm, BOIN and clinfun, where installed: python -m benchmarks.dose_finding."""

import subprocess
import sys
import time

from app.simulation.local import simulate
from app.stats.multistage.search import Search
from tests.dose.designs import BOIN, PEERS, crm, escalation, toxicities
from tests.simulation.worlds import Plan, example, plan

BANDIT = """
import resource, time
from app.stats.bandit import solve
began = time.process_time()
rate = solve(((1, 1), (1, 1)), (1.0,) * 200, 0.0, 1.0).successes / 200
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"bandit, 200 patients: {rate:.7f} in {time.process_time() - began:.2f} s and {peak:.0f} MB")
"""


def ours(work):
    """The best of three, like the peers'."""
    times = []
    for _ in range(3):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def theirs(package, call):
    script = f"library({package}); cat(min(replicate(3, sum(system.time(capture.output({call}))[1:2]))))"
    try:
        return float(subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True).stdout)
    except (OSError, subprocess.CalledProcessError):
        return None


def report(name, own, peer, package, peer_count=1):
    beside = f"{package} {1000 * peer / peer_count:.3g} ms, {peer / peer_count / own:.1f} times as long" if peer else ""
    print(f"{name}: {1000 * own:.3g} ms; {beside or f'{package} is not installed'}", flush=True)


def per_trial(made):
    return ours(lambda: simulate(made)) / made.trials / len(made.runs)


def vector(numbers):
    return f"c({', '.join(map(str, numbers))})"


def main():
    for size in (3, 1):
        given = PEERS[f"dfcrm_sim_empiric_cohort{size}"]["inputs"]
        policy = {"target": 0.2, "cohort": size, "start": f"d{given['start_dose']}"}
        document = crm(given["skeleton"], policy, {"estimate": "plug_in"}, max_participants=24)
        call = f"crmsim({vector(given['true_tox'])}, {vector(given['skeleton'])}, 0.2, 24, {given['start_dose']}"
        peer = theirs("dfcrm", f"{call}, nsim=60, mcohort={size}, count=FALSE)")
        own = per_trial(plan(document, toxicities(given["true_tox"]), 5000))
        report(f"CRM, cohorts of {size}", own, peer, "dfcrm", 60)

    rates = PEERS["boin_oc_a"]["inputs"]["true_tox"]
    peer = theirs("BOIN", f"get.oc(0.3, {vector(rates)}, ncohort=10, cohortsize=3, ntrial=2000)")
    report("BOIN", per_trial(plan(escalation(BOIN), toxicities(rates), 10_000)), peer, "BOIN", 2000)

    for p0, p1, largest in ((0.3, 0.4, 300), (0.1, 0.3, 100), (0.5, 0.6, 500)):
        own = ours(Search(p0=p0, p1=p1, power=0.9, max_n=largest).run)
        peer = theirs("clinfun", f"ph2simon({p0}, {p1}, 0.05, 0.1, nmax={largest})")
        report(f"Simon, {p0} against {p1}, to {largest}", own, peer, "clinfun")

    design, scenarios = example("efftox")
    whole = scenarios.model_copy(update={"scenarios": {"s": scenarios.scenarios["third_is_best"]}})
    print(f"EffTox, 39 participants: {1000 * per_trial(Plan(design, whole, 100, 1)):.3g} ms", flush=True)
    subprocess.run([sys.executable, "-c", BANDIT], check=True)


if __name__ == "__main__":
    main()
