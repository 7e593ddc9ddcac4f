"""The menu, which lists only what the reader's role may open."""

from typing import TYPE_CHECKING, NamedTuple

from app.conduct.roles import Permission, Role

if TYPE_CHECKING:
    from app.web.visits import Visit


class Link(NamedTuple):
    path: str
    label: str
    permission: Permission


TRIAL = {
    "Trial": [
        Link("", "Overview", Permission.VIEW_TRIAL),
        Link("randomize", "Randomize", Permission.RANDOMIZE),
        Link("participants", "Participants", Permission.VIEW_ALLOCATIONS),
        Link("overdue", "Overdue", Permission.VIEW_OVERDUE),
        Link("kits", "Kits", Permission.VIEW_ALLOCATIONS),
        Link("shortages", "Shortages", Permission.HANDLE_KITS),
        Link("doses", "Doses", Permission.VIEW_DOSES),
        Link("imports", "Imports", Permission.VIEW_IMPORTS),
        Link("reports", "Reports", Permission.VIEW_OPEN_REPORTS),
    ],
    "Unblinded": [
        Link("results", "Results", Permission.VIEW_RESULTS),
        Link("analyses", "Analyses", Permission.VIEW_RESULTS),
        Link("design", "Design", Permission.VIEW_RESULTS),
        Link("simulations", "Simulations", Permission.VIEW_RESULTS),
    ],
    "Oversight": [
        Link("sites", "Sites", Permission.VIEW_ROLES),
        Link("people", "People", Permission.VIEW_ROLES),
        Link("locks", "Database lock", Permission.VIEW_LOCKS),
        Link("audit", "Audit log", Permission.VIEW_AUDIT),
    ],
}
SERVER = [("/", "Trials"), ("/accounts", "Accounts"), ("/access-log", "Access log")]


_UNDER = dict.fromkeys(
    ("participant", "outcome", "confirmation", "withdrawal", "in-error", "correction", "retraction", "further-kit"),
    "participants",
) | {"envelopes": "participants", "pauses": "results", "arms": "results", "activate": "design", "/new-trial": "/"}


def section(visit: "Visit") -> str:
    """The menu's path that this page belongs under."""
    steps = [*visit.request.url.path.split("/"), ""]
    own = steps[3] if visit.trial else f"/{steps[1]}"
    return _UNDER.get(own, own)


def menu(visit: "Visit") -> dict[str, list[tuple[str, str]]]:
    """By heading, each link's path and label."""
    if not visit.trial:
        return {"Server": SERVER} if visit.actor.role == Role.ADMIN else {}
    design, absent = visit.design, set()
    if design.blinding != "double":
        absent.add("kits")
    if not visit.knows_arms:
        absent.add("shortages")
    if not (design.cohorts and design.cohorts.exclusive):
        absent.add("doses")
    if visit.summary["status"] == "draft":
        absent |= {"randomize", "participants", "overdue", "doses", "imports", "results", "analyses", "locks"}
        absent.add("shortages")
    groups = {
        heading: [(each.path, each.label) for each in links if visit.may(each.permission) and each.path not in absent]
        for heading, links in TRIAL.items()
    }
    return {heading: links for heading, links in groups.items() if links}
