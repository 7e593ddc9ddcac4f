"""Alerts, for the unblinded roles. One joins the entry in hand, since blinded readers can count entries."""

from app.conduct.history import History
from app.conduct.tables import alerts


def add_alert(history: History, kind: str, detail: str, analysis: int | None = None) -> None:
    """An entry has one alert at most, so a second goes in front of the first."""
    if earlier := history.added(alerts):
        earlier.update(kind=kind, analysis=analysis, detail=f"{detail.removesuffix('.')}. {earlier['detail']}")
    else:
        history.add(alerts, {"at": history.now, "kind": kind, "analysis": analysis, "detail": detail})
