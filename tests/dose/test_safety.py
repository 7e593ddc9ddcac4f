"""No history and no combination of safety rules skips a dose, or assigns one that is excluded."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta

from app.design import parse_design
from app.engine import single
from app.engine.pathways import Course
from app.engine.state import OPEN
from app.simulation.checks import parse_scenarios
from app.simulation.runner import play
from app.simulation.streams import Streams
from tests.dose.designs import BOIN, CLOSEST, THREE, crm, posterior_means, toxicities

SKELETON = [0.05, 0.15, 0.25, 0.4, 0.6]
# The last always wants the top dose, so that only the safety rules hold it back.
METHODS = [THREE, BOIN, CLOSEST, {"kind": "best_dose", "score": "dose", "target": 0.3}]
SAFETY = st.fixed_dictionaries(
    {
        "skipping": st.sampled_from(["never", "over_tried", "allowed"]),
        "coherent": st.booleans(),
        "stop_certainty": st.sampled_from([False, 0.8, 0.95]),
        "overdose": st.sampled_from([None, "rate > 0.4"]),
    }
)
COHORT = st.tuples(st.none() | st.none() | st.integers(0, 4), st.text("NNNT", min_size=1, max_size=4))
PAUSE = {"name": "alarm", "when": "events >= 3", "then": "pause_arm", "safety": True}


def design_of(method, start, safety, rules=(), **more):
    policy = method | {"start": f"d{start + 1}", "safety": safety} | more
    return crm(allocation=policy, rules=list(rules), max_participants=40)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.sampled_from(METHODS), st.integers(0, 2), SAFETY, st.booleans(), st.lists(COHORT, min_size=3, max_size=9))
def test_after_any_history_the_next_dose_obeys_every_rule(method, start, safety, pauses, cohorts):
    """A cohort may be of any size, and may have been given another dose than the design's."""
    design = parse_design(design_of(method, start, safety, [PAUSE] * pauses))
    course, target = Course.after_history(design, ""), design.allocation.target
    outcomes, events, excluded = np.zeros(5), np.zeros(5), np.zeros(5, bool)
    for other, letters in cohorts:
        if course.next_arm is None:
            break
        arm = course.next_arm if other is None else other
        course = course.after(arm, letters)
        outcomes[arm] += len(letters)
        events[arm] += letters.count("T")
        above = beta.sf(target, 1 + events, 1 + outcomes - events) * (outcomes >= 3) * (events > 0)
        excluded |= {"three_plus_three": events >= 2, "boin": above > 0.95}.get(method["kind"], False)
        excluded |= (events >= 3) & pauses
        excluded[0] |= above[0] > (safety["stop_certainty"] or 1)
        overdosed = posterior_means(SKELETON, outcomes, events) > 0.4 if safety["overdose"] else False
        barred = np.logical_or.accumulate(excluded | overdosed)
        assert not (course.decision.startswith("stop: select") and barred[int(course.decision[-1]) - 1])
        if (dose := course.next_arm) is None:
            continue
        assert single.offer(design, course.state).offered[0, 0].tolist() == [each == dose for each in range(5)]
        assert not barred[dose]
        assert safety["skipping"] == "allowed" or outcomes[start:dose].all()
        assert safety["skipping"] != "never" or dose <= arm + 1
        assert not (safety["coherent"] and letters.count("T") >= target * len(letters) and dose > arm)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("method", METHODS, ids=lambda method: method["kind"])
def test_nor_do_late_reports_dropouts_sentinels_or_slow_reviews(method, timed):
    more = {"sentinels": {"days": 5}} | ({"wait_days": 7} if timed and "dose" in method["kind"] else {})
    document = design_of(method, 0, {"overdose": "rate > 0.45"}, **more)
    document["endpoints"]["toxicity"]["type"] = "timed_binary" if timed else "binary"
    design, behaviour = parse_design(document), {"toxicity": {"delay_days": 20, "dropout": 0.15}}
    world = toxicities([{"beta": [1, 3]}] * 5, endpoints=behaviour, release_delay_days=3)
    looks = []
    played = play(
        design,
        parse_scenarios(world, design).complete("s"),
        Streams(1, range(150)),
        lambda analysis, _: looks.append((analysis.proposal, analysis.values.quantity("rate", False).value[:, 0])),
    )
    data = played.cohort.data
    assert not played.state.running.any()
    assert data.main.arm.max() == 4
    for trial, size in enumerate(data.main.assigned):
        given = data.main.arm[trial, :size].tolist()
        assert all(later <= earlier + 1 for earlier, later in pairwise([-1, *given]))
    for (proposal, rates), (following, _) in pairwise(looks):
        at = np.searchsorted(proposal.after.rows, rows := following.after.rows)
        days, arm = data.day[rows], data.main.arm[rows]
        treated = (days > proposal.look.day[at, None]) & (days <= following.look.day[:, None])
        barred = (proposal.after.status[at, 0] != OPEN) | (rates[at] > 0.45)
        assert not (treated & np.take_along_axis(np.logical_or.accumulate(barred, 1), arm, 1)).any()
