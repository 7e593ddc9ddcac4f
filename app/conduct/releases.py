"""What becomes of a look's proposal: released, kept for approval, held, or rejected."""

from typing import Any

from app.conduct.analyses import UNDER_WAY, Stage, find, open_looks, runs_of, standing_run
from app.conduct.errors import ConflictError, NotFoundError
from app.conduct.history import History, Record, changing, read_trial
from app.conduct.in_force import add_release, in_force, tally_reader
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables import alerts, analyses
from app.engine import single
from app.engine.analysis import Proposal, apply, pause_for_safety, skip
from app.engine.state import Look


def settle(history: History, analysis: Record, proposal: Proposal, results: dict[str, Any]) -> None:
    """Act on a look that has just been computed."""
    current = in_force(history.service, history.connection, history.trial)
    decided = "; ".join(f"{row['rule']}: {row['action']} ({row['arm']})" for row in results["decisions"])
    if not proposal.failed[0] and not single.needs_review(current.design, results):
        _release(history, analysis, proposal)
        if decided:
            _alert(history, analysis, "decision", f"Released. {decided}")
        return
    paused = pause_for_safety(current.state, proposal)
    pauses = single.to_json(paused) != single.to_json(current.state)
    if pauses:
        add_release(history, paused, cause="safety", analysis=analysis["id"])
    note = " A safety pause is in force already." * pauses
    if proposal.failed[0]:
        hold(history, analysis, results["failure"], note)
    else:
        history.change(analyses, analysis, stage=Stage.PENDING)
        _alert(history, analysis, "review", f"Waiting for approval.{note} {decided}".strip())


def hold(history: History, analysis: Record, cause: str, note: str = "") -> None:
    history.change(analyses, analysis, stage=Stage.HELD)
    _alert(history, analysis, "failure", f"Held, because {cause}. Rerun it or reject it.{note}")


def approve(service: Service, *, actor: Actor, trial: str, analysis: int, reason: str | None) -> None:
    with changing(service, trial, actor) as history:
        row = _reviewable(history, analysis)
        if row["stage"] == Stage.HELD:
            raise ConflictError(f"Analysis {analysis} failed its numerical checks. Rerun it or reject it.")
        history.begin("analysis.approved", reason=reason)
        run = standing_run(runs_of(history.connection, trial, analysis))
        _release(history, row, single.proposal_from_json(run["proposal"]))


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
        history.begin("arm.resumed", reason=reason)
        add_release(history, state, cause="resumption", arm=arm)


def probabilities(service: Service, trial: str) -> dict[str, Any]:
    with service.database.snapshot() as connection:
        current = in_force(service, connection, read_trial(connection, trial))
        full = current.full_arms(tally_reader(connection, trial))
    rows = single.in_force(current.design, current.state, full)
    return rows | {"release": current.release, "finished": rows["ending"] is not None}


def _reviewable(history: History, analysis: int) -> Record:
    row = find(history.connection, history.trial["id"], analysis)
    if row["stage"] not in (Stage.PENDING, Stage.HELD):
        raise ConflictError(f"Analysis {analysis} is not waiting for a review.")
    return row


def _release(history: History, analysis: Record, proposal: Proposal) -> None:
    state = in_force(history.service, history.connection, history.trial).state
    history.change(analyses, analysis, stage=Stage.RELEASED)
    add_release(history, apply(state, proposal), cause="release", analysis=analysis["id"])


def _alert(history: History, analysis: Record, kind: str, detail: str) -> None:
    history.add(alerts, {"at": history.now, "kind": kind, "analysis": analysis["id"], "detail": detail})
