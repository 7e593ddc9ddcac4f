"""Codes for kits that say nothing of their arms."""

import secrets
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
from scipy.special import chdtrc, ndtr

from app.errors import Problem

ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # Without the characters that are misread for each other.
RARE = 1e-6


def new_code() -> str:
    return "-".join("".join(secrets.choice(ALPHABET) for _ in range(4)) for _ in range(2))


def problems(arms: Mapping[str, str]) -> Iterator[Problem]:
    """How a packer's own codes, with the arm of each, give the arm away. A short list can hide a pattern."""
    remedy = "give the codes out at random, or let the service make them"
    if any(len(arm) > 2 and arm.casefold() in code.casefold() for code, arm in arms.items()):
        yield Problem(f"a code holds its arm's name; {remedy}", "kits")
    in_order = sorted(arms, key=lambda code: (len(code), code))
    if _runs_too_regular([arms[code] for code in in_order]):
        yield Problem(f"in the order of their codes, the arms come in runs or by turns; {remedy}", "kits")
    for place in range(-len(in_order[0]), len(in_order[0])):
        if _associated(Counter((code[place], arm) for code, arm in arms.items())):
            where = f"{place + 1} from the start" if place >= 0 else f"{-place} from the end"
            yield Problem(f"character {where} of a code tells its arm; {remedy}", "kits")
            break


def _runs_too_regular(arms: list[str]) -> bool:
    """Neighbours agree far more often than by chance, or never. Permuted blocks lie between, and pass."""
    chance = sum((count / len(arms)) ** 2 for count in Counter(arms).values())
    pairs, alike = len(arms) - 1, sum(one == other for one, other in pairwise(arms))
    if not alike:
        return bool((1 - chance) ** pairs < RARE)
    return chance < 1 and bool(ndtr((pairs * chance - alike) / np.sqrt(pairs * chance * (1 - chance))) < RARE)


def _associated(counts: Counter[tuple[str, str]]) -> bool:
    """Pearson's test of a character against the arm."""
    characters, arms = (sorted({pair[side] for pair in counts}) for side in (0, 1))
    table = np.array([[counts[character, arm] for arm in arms] for character in characters], float)
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    freedom = (len(characters) - 1) * (len(arms) - 1)
    return freedom > 0 and bool(chdtrc(freedom, ((table - expected) ** 2 / expected).sum()) < RARE)
