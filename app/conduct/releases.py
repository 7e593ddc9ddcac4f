"""What becomes of a look's proposal: released, kept for approval, held, or rejected."""

from dataclasses import replace
from typing import Any

from app.conduct.alerts import add_alert
from app.conduct.analyses import UNDER_WAY, Stage, find, open_looks, runs_of, standing_run
from app.conduct.envelopes import warn_if_outdated
from app.conduct.errors import ConflictError, NotFoundError
from app.conduct.history import History, Record, changing, read_trial, trial_time
from app.conduct.in_force import add_release, in_force
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.signatures import Meaning, require_confirmed, sign
from app.conduct.tables import analyses, runs
from app.engine import single
from app.engine.analysis import Proposal, apply, pause_for_safety, skip
from app.engine.state import Look, State


def settle(history: History, analysis: Record, proposal: Proposal, results: dict[str, Any]) -> None:
    """Act on a look that has just been computed."""
    current = in_force(history.service, history.connection, history.trial)
    doubts = " ".join(results["checks"]["holds"])
    if proposal.failed[0] or doubts or single.needs_review(current.design, results):
        paused = pause_for_safety(current.state, proposal)
        if pauses := single.to_json(paused) != single.to_json(current.state):
            add_release(history, paused, cause="safety", analysis=analysis["id"])
            warn_if_outdated(history, replace(current, state=paused))
        note = " A safety pause is in force already." * pauses
    if proposal.failed[0]:
        hold(history, analysis, results["failure"], note)
    elif doubts:
        history.change(analyses, analysis, stage=Stage.QUERIED)
        add_alert(history, "query", f"Held until a statistician clears or rejects it.{note} {doubts}", analysis["id"])
    elif single.needs_review(current.design, results):
        _ask_for_approval(history, analysis, results, note)
    else:
        _release_unreviewed(history, analysis, proposal, results)


def clear(service: Service, *, actor: Actor, trial: str, analysis: int, reason: str) -> None:
    """The statistician has looked into the checks' doubts. The look goes on as the design's `review` says."""
    with changing(service, trial, actor) as history:
        row = find(history.connection, trial, analysis)
        if row["stage"] != Stage.QUERIED:
            raise ConflictError(f"Analysis {analysis} is not held by its plausibility checks.")
        run = standing_run(runs_of(history.connection, trial, analysis))
        history.begin("analysis.cleared", reason=reason)
        if single.needs_review(in_force(service, history.connection, history.trial).design, run["results"]):
            _ask_for_approval(history, row, run["results"], "")
        else:
            _release_unreviewed(history, row, single.proposal_from_json(run["proposal"]), run["results"])


def hold(history: History, analysis: Record, cause: str, note: str = "") -> None:
    history.change(analyses, analysis, stage=Stage.HELD)
    add_alert(history, "failure", f"Held, because {cause}. Rerun it or reject it.{note}", analysis["id"])


def approve(service: Service, *, actor: Actor, trial: str, analysis: int, reason: str | None) -> None:
    with changing(service, trial, actor) as history:
        approve_in(history, analysis, reason)


def approve_in(history: History, analysis: int, reason: str | None) -> State:
    """Gives the state that is now in force."""
    row = _reviewable(history, analysis)
    if row["stage"] == Stage.HELD:
        raise ConflictError(f"Analysis {analysis} failed its numerical checks. Rerun it or reject it.")
    if row["stage"] == Stage.QUERIED:
        raise ConflictError(f"Analysis {analysis} is held by its plausibility checks. Clear it or reject it.")
    history.begin("analysis.approved", reason=reason)
    run = standing_run(runs_of(history.connection, history.trial["id"], analysis))
    sign(history, Meaning.RELEASE, runs, run)
    return _release(history, row, single.proposal_from_json(run["proposal"]))


def reject(service: Service, *, actor: Actor, trial: str, analysis: int, reason: str) -> None:
    """The look counts as done. The table stays, and so does a safety pause."""
    with changing(service, trial, actor) as history:
        row = _reviewable(history, analysis)
        state = in_force(service, history.connection, history.trial).state
        history.begin("analysis.rejected", reason=reason)
        history.change(analyses, row, stage=Stage.REJECTED)
        add_release(history, skip(state, single.from_json(Look, row["look"])), cause="rejection", analysis=analysis)


def resume_arm(service: Service, *, actor: Actor, trial: str, arm: str, reason: str) -> None:
    with changing(service, trial, actor) as history:
        current = in_force(service, history.connection, history.trial)
        if arm not in current.design.layout.arms:
            raise NotFoundError(f"The design has no arm {arm!r}.")
        for look in open_looks(history.connection, trial):
            if look["stage"] in UNDER_WAY:
                raise ConflictError(f"Analysis {look['id']} must be released or rejected first.")
        state = single.resume(current.design, current.state, arm)
        if state is None:
            raise ConflictError("The arm is not paused.")
        require_confirmed(history)
        history.begin("arm.resumed", reason=reason)
        add_release(history, state, cause="resumption", arm=arm)


def probabilities(service: Service, trial: str) -> dict[str, Any]:
    with service.database.snapshot() as connection:
        row = read_trial(connection, trial)
        current = in_force(service, connection, row)
    paused = {arm for arm in current.paused("safety", None, row["counter"] + 1, trial_time(service, row)) if arm}
    rows = single.in_force(current.design, current.state, paused.union(current.full_arms(row["by_arm"])))
    for arm in rows["arms"]:
        if arm["arm"] in paused and arm["status"] != "dropped":
            arm["status"] = "paused"
    return rows | {"release": current.release, "finished": rows["ending"] is not None}


def _reviewable(history: History, analysis: int) -> Record:
    row = find(history.connection, history.trial["id"], analysis)
    if row["stage"] not in (Stage.PENDING, Stage.HELD, Stage.QUERIED):
        raise ConflictError(f"Analysis {analysis} is not waiting for a review.")
    return row


def _ask_for_approval(history: History, analysis: Record, results: Record, note: str) -> None:
    history.change(analyses, analysis, stage=Stage.PENDING)
    add_alert(history, "review", f"Waiting for approval.{note} {_decided(results)}".strip(), analysis["id"])


def _release_unreviewed(history: History, analysis: Record, proposal: Proposal, results: Record) -> None:
    _release(history, analysis, proposal)
    if results["decisions"]:
        add_alert(history, "decision", f"Released. {_decided(results)}", analysis["id"])


def _decided(results: Record) -> str:
    return "; ".join(f"{row['rule']}: {row['action']} ({row['arm']})" for row in results["decisions"])


def _release(history: History, analysis: Record, proposal: Proposal) -> State:
    current = in_force(history.service, history.connection, history.trial)
    state = apply(current.state, proposal)
    history.change(analyses, analysis, stage=Stage.RELEASED)
    add_release(history, state, cause="release", analysis=analysis["id"])
    warn_if_outdated(history, replace(current, state=state))
    return state
