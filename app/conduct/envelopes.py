"""Sealed envelopes, for a site to randomize by during an outage. They follow the arms' ratios, never the table."""

from collections.abc import Mapping
from itertools import accumulate, compress
from typing import Any

from sqlalchemy import Select, case, exists, select

from app.conduct import regimens, stock
from app.conduct.alerts import add_alert
from app.conduct.errors import ConflictError
from app.conduct.history import History, Record, changing
from app.conduct.in_force import InForce, conditions_changed, in_force, secret_of
from app.conduct.kits import find_kits
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.sites import find_site
from app.conduct.tables import envelopes, kits
from app.engine import single
from app.errors import InputError, Problem
from app.stats.part import listed

SEALED, USED, RECALLED = "sealed", "used", "recalled"
PURPOSE = "envelope"
BLINDED_COLUMNS = ("number", "site", "domain", "status", "participant")


def seal(
    service: Service, *, actor: Actor, trial: str, site: str, count: int, domain: str | None = None
) -> list[dict[str, Any]]:
    """Each holds an arm, or in a double-blind trial the code of a kit that is set aside for it."""
    with changing(service, trial, actor) as history:
        row, current = find_site(history, site), in_force(service, history.connection, history.trial)
        domain, *others = regimens.domains_of(
            current.design_at(row["design_version"]), [domain] if domain else None, "domain"
        )
        if others:
            raise InputError(Problem("the design has several domains, so name the one that these are for", "domain"))
        regimens.at_site(row, [domain], named=True)
        probabilities, secret = _by_ratio(history, current, row, domain), secret_of(service, history.trial)
        first = history.next_number(envelopes.c.number)
        shared = {"site": site, "domain": domain, "probabilities": probabilities, "status": SEALED, "participant": None}
        sealed = []
        for number in range(first, first + count):
            draw = service.sources.draw(secret, number, domain, PURPOSE)
            arm = drawn_arm(probabilities, draw)
            history.begin("envelope.sealed")
            kit = _set_aside(history, current, row, arm) if current.design.blinding == "double" else None
            sealed.append(history.add(envelopes, shared | {"number": number, "draw": draw, "arm": arm, "kit": kit}))
        conditions_changed(history)
        return sealed


def drawn_arm(probabilities: Mapping[str, float], draw: float) -> str:
    """The first arm whose running sum exceeds the draw. The formula is the engine's, written out for the verifier."""
    sums = list(accumulate(probabilities.values()))
    return next(arm for arm, running in zip(probabilities, sums, strict=True) if running / sums[-1] > draw)


def recall(service: Service, *, actor: Actor, trial: str, site: str, reason: str) -> int:
    """Their kits stay out of stock until they are received again, since one may have been opened and not entered."""
    with changing(service, trial, actor) as history:
        find_site(history, site)
        query = select(envelopes).filter_by(trial=trial, site=site, status=SEALED)
        rows = history.connection.execute(query).mappings().all()
        history.begin("envelope.recalled", reason=reason)
        conditions_changed(history)
        for row in rows:
            history.change(envelopes, row, status=RECALLED)
        for kit in find_kits(history, [row["kit"] for row in rows if row["kit"]]):
            history.change(kits, kit, status=stock.LISTED)
        return len(rows)


def use(history: History, envelope: Record, participant: str) -> None:
    if envelope["status"] == RECALLED:
        add_alert(history, "envelopes", f"{participant} had envelope {envelope['number']}, which has been recalled.")
    history.change(envelopes, envelope, status=USED, participant=participant)
    conditions_changed(history)


def take_back(history: History, number: int) -> None:
    """It was entered for the wrong participant, and can now be entered for the right one."""
    query = select(envelopes).filter_by(trial=history.trial["id"], number=number)
    envelope = history.connection.execute(query).mappings().one()
    history.change(envelopes, envelope, status=SEALED, participant=None)
    for kit in find_kits(history, [envelope["kit"]] if envelope["kit"] else []):
        history.change(kits, kit, status=stock.SEALED, participant=None)
    conditions_changed(history)


def warn_if_outdated(history: History, current: InForce) -> None:
    """`current` is what the entry in hand leaves in force.

    It goes by what a pack may hold, not by what it does, so that its recall says nothing of its contents.
    """
    query = select(*envelopes.c["site", "probabilities"]).filter_by(trial=history.trial["id"], status=SEALED)
    packs = history.connection.execute(query.distinct()).all() if current.with_envelopes else []
    closed = {
        (site, arm) for site, arms in packs for arm in arms.keys() - _open_to_all(history, current, current.sites[site])
    }
    if closed:
        sites, arms = (listed(sorted(set(each))) for each in zip(*closed, strict=True))
        detail = f"Sealed envelopes at {sites} may hold what can no longer be given to everybody: {arms}. Recall them."
        add_alert(history, "envelopes", detail)


def visible_to(actor: Actor, trial: str) -> Select[*tuple[Any, ...]]:
    """`skipped` marks an envelope that is unaccounted for, though a later one of its site was used."""
    later = envelopes.alias()
    same_site = (later.c.trial == envelopes.c.trial) & (later.c.site == envelopes.c.site)
    passed_over = exists().where(same_site, later.c.number > envelopes.c.number, later.c.status == USED)
    skipped = case(((envelopes.c.status == SEALED) & passed_over, True), else_=False).label("skipped")
    columns = (*BLINDED_COLUMNS, "arm", "kit") if actor.unblinded else BLINDED_COLUMNS
    query = select(*envelopes.c[columns], skipped).where(envelopes.c.trial == trial)
    return query.where(envelopes.c.site == actor.site) if actor.site else query


def _by_ratio(history: History, current: InForce, site: Record, domain: str) -> dict[str, float]:
    if current.design.cohorts:
        raise ConflictError("This design decides cohort by cohort, so an envelope could hold a stale treatment.")
    layout = current.design.layout
    in_domain = layout.in_domain[layout.domains.index(domain)] & (domain not in current.design.nested)
    arms = _open_to_all(history, current, site).intersection(compress(layout.arms, in_domain))
    ratios = {arm: float(ratio) for arm, ratio in zip(layout.arms, layout.ratios, strict=True) if arm in arms}
    if len(ratios) < 2 or not current.has_room(history.trial["participants"], history.trial["by_arm"]):
        raise ConflictError("Envelopes need two arms that are open to every participant of the site.")
    return {arm: ratio / sum(ratios.values()) for arm, ratio in ratios.items()}


def _open_to_all(history: History, current: InForce, site: Record) -> set[str]:
    """An envelope is opened for whoever comes, so it holds only an arm that is open to everybody at the site."""
    approved = current.design_at(site["design_version"]).layout
    offered = single.offer(current.design, current.state, current.full_arms(history.trial["by_arm"])).offered[0]
    barred = current.paused("safety", site["id"], history.trial["counter"] + 1, history.now)
    for_all = set(compress(approved.arms, map(all, approved.eligible.T)))
    return for_all.intersection(compress(current.design.layout.arms, map(all, offered.T))) - barred


def _set_aside(history: History, current: InForce, site: Record, arm: str) -> str:
    shelf = stock.next_kits(history, current.design, site)[arm]
    if not shelf:
        raise ConflictError("The site has too few kits for so many envelopes.")
    history.change(kits, shelf[0], status=stock.SEALED)
    return str(shelf[0]["code"])
