"""Roles, and what each may do."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Role(StrEnum):
    ADMIN = auto()
    STATISTICIAN = auto()
    DSMB = auto()
    COORDINATOR = auto()
    SITE = auto()
    INVESTIGATOR = auto()
    PHARMACIST = auto()
    EDC = auto()
    AUDITOR = auto()


class Permission(StrEnum):
    ADMINISTER_SERVER = auto()
    ADMINISTER_TRIAL = auto()
    VIEW_TRIAL = auto()
    CONDUCT_TRIAL = auto()
    RANDOMIZE = auto()
    VIEW_ALLOCATIONS = auto()
    POST_OUTCOMES = auto()
    VIEW_OUTCOMES = auto()
    ANALYSE = auto()
    REVIEW = auto()
    VIEW_RESULTS = auto()
    VIEW_AUDIT = auto()


UNBLINDED = frozenset({Role.STATISTICIAN, Role.DSMB})
AT_A_SITE = frozenset({Role.SITE, Role.INVESTIGATOR, Role.PHARMACIST})

HOLDERS: dict[Permission, frozenset[Role]] = {
    Permission.ADMINISTER_SERVER: frozenset({Role.ADMIN}),
    Permission.ADMINISTER_TRIAL: frozenset({Role.ADMIN}),
    Permission.VIEW_TRIAL: frozenset(Role),
    Permission.CONDUCT_TRIAL: frozenset({Role.STATISTICIAN}),
    Permission.RANDOMIZE: frozenset({Role.SITE, Role.INVESTIGATOR}),
    Permission.VIEW_ALLOCATIONS: UNBLINDED | AT_A_SITE | {Role.COORDINATOR, Role.AUDITOR},
    Permission.POST_OUTCOMES: frozenset({Role.EDC}),
    Permission.VIEW_OUTCOMES: UNBLINDED,
    Permission.ANALYSE: frozenset({Role.STATISTICIAN}),
    Permission.REVIEW: UNBLINDED,
    Permission.VIEW_RESULTS: UNBLINDED,
    Permission.VIEW_AUDIT: UNBLINDED | {Role.AUDITOR},
}


@dataclass(frozen=True, slots=True)
class Actor:
    """Whoever acts: a token's holder, or the service itself."""

    label: str  # As written in the audit log.
    role: Role | None = None
    site: str | None = None

    @property
    def unblinded(self) -> bool:
        return self.role in UNBLINDED


SCHEDULER, WORKER = Actor("scheduler"), Actor("worker")
