"""Several domains in one regression: which assignments a fit may see, and which regimens compete."""

from itertools import product

import numpy as np
import scipy

from app.stats.arrays import Bools, Ints
from app.stats.cut import Participants
from app.stats.layout import NO_ARM, Layout
from app.stats.models.regression.effects import ARM
from app.stats.models.regression.settings import Settings

MOST_REGIMENS = 256


def arm_variables(layout: Layout) -> tuple[str, ...]:
    """The variable that holds each domain's arm. None but the first is a `Name`, so that no factor can have it."""
    return ARM, *(f"arm in {domain}" for domain in layout.domains[1:])


def baselines(layout: Layout) -> list[int]:
    """Each domain's first control, whose effect is zero."""
    return [int(controls.argmax()) for controls in layout.in_domain & layout.controls if controls.any()]


def following(layout: Layout, domain: int) -> Bools:
    """[D]: the domains that a participant enters or not according to their arm in this one."""
    opens = layout.in_domain @ layout.nested.T
    found: Bools = opens[domain]
    for _ in layout.domains:
        found = found | found @ opens
    return found


def seen_from(layout: Layout, people: Participants, domain: int) -> Ints:
    """[D, n]: the arms that a domain's effects may be adjusted for, and its own.

    Who is randomized later, or in a nested domain, can depend on this domain's arm: adjusting for it would bias them.
    """
    assert people.regimen is not None
    hidden = following(layout, domain)[:, None]
    if people.later is not None:
        hidden = hidden | (people.later & (np.arange(len(layout.domains)) != domain)[:, None])
    return np.where(hidden, NO_ARM, people.regimen).astype(np.intp)


def strata(layout: Layout, people: Participants, regimen: Ints, comparable: Ints) -> Ints:
    """[D, n]: participants are alike in a domain if they had the same choice there. The commonest choice is 0."""
    found = np.zeros(regimen.shape, np.intp)
    for domain, arms in enumerate(layout.in_domain):
        choice = 2 * (comparable & sum(1 << arm for arm in np.flatnonzero(arms).tolist()))
        choice = choice if people.later is None else choice + people.later[domain]
        _, kind, counts = np.unique(choice * (regimen[domain] != NO_ARM), return_inverse=True, return_counts=True)
        found[domain] = np.argsort(np.argsort(-counts, kind="stable"))[kind]
    return found


def interacting(settings: Settings, layout: Layout) -> Bools:
    """[D, D]: whether a chain of interactions links the domains. Each is linked to itself."""
    links = np.eye(len(layout.domains), dtype=bool)
    for term in settings.terms:
        joined = list(term.joins(layout))
        links[np.ix_(joined, joined)] = True
    group = scipy.sparse.csgraph.connected_components(links)[1]
    return np.asarray(group[:, None] == group)


def regimens(layout: Layout, contenders: Bools) -> Ints:
    """[regimen, D]: every choice of one of the contenders [A] in each domain that has some, and NO_ARM elsewhere."""
    return np.array(
        list(product(*(np.flatnonzero(arms).tolist() or [NO_ARM] for arms in layout.in_domain & contenders)))
    )
