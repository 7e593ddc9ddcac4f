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
    EXPORT = auto()
    MANAGE_SITES = auto()
    PAUSE = auto()
    AMEND = auto()
    LOCK = auto()
    HANDLE_KITS = auto()
    REPLACE_KIT = auto()
    BREAK_CODE = auto()
    RECORD_EVENTS = auto()
    ENTER_ALLOCATIONS = auto()
    SIMULATE = auto()
    SYNTHESIZE = auto()
    CONNECT_EDC = auto()
    IMPORT_OUTCOMES = auto()
    ENTER_OUTCOMES = auto()
    VIEW_OVERDUE = auto()
    VIEW_IMPORTS = auto()
    WRITE_REPORTS = auto()
    VIEW_OPEN_REPORTS = auto()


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
    Permission.EXPORT: UNBLINDED | {Role.AUDITOR},
    Permission.MANAGE_SITES: frozenset({Role.ADMIN, Role.COORDINATOR}),
    Permission.PAUSE: UNBLINDED | {Role.COORDINATOR, Role.INVESTIGATOR},
    Permission.AMEND: frozenset({Role.STATISTICIAN}),
    Permission.LOCK: frozenset({Role.STATISTICIAN, Role.COORDINATOR}),
    Permission.HANDLE_KITS: frozenset({Role.PHARMACIST, Role.COORDINATOR, Role.STATISTICIAN}),
    Permission.REPLACE_KIT: AT_A_SITE,
    Permission.BREAK_CODE: frozenset({Role.INVESTIGATOR}),
    Permission.RECORD_EVENTS: frozenset({Role.SITE, Role.INVESTIGATOR, Role.COORDINATOR}),
    Permission.ENTER_ALLOCATIONS: frozenset({Role.INVESTIGATOR, Role.COORDINATOR, Role.STATISTICIAN}),
    Permission.SIMULATE: frozenset({Role.STATISTICIAN}),
    Permission.SYNTHESIZE: frozenset({Role.STATISTICIAN}),
    Permission.CONNECT_EDC: frozenset({Role.COORDINATOR, Role.STATISTICIAN}),
    Permission.IMPORT_OUTCOMES: frozenset({Role.EDC, Role.COORDINATOR}),
    Permission.ENTER_OUTCOMES: frozenset({Role.SITE, Role.INVESTIGATOR}),
    Permission.VIEW_OVERDUE: UNBLINDED | {Role.COORDINATOR, Role.SITE, Role.INVESTIGATOR, Role.EDC},
    Permission.VIEW_IMPORTS: UNBLINDED | {Role.EDC, Role.COORDINATOR},
    Permission.WRITE_REPORTS: frozenset({Role.STATISTICIAN}),
    Permission.VIEW_OPEN_REPORTS: UNBLINDED | {Role.COORDINATOR, Role.AUDITOR},
}


@dataclass(frozen=True, slots=True)
class Actor:
    """Whoever acts: a person, a token's holder, or the service itself."""

    label: str  # As written in the audit log.
    role: Role | None = None
    site: str | None = None
    account: str | None = None  # A person's e-mail address. A token has none.
    name: str = ""
    approved: bool = False  # A second person vouches for the role.
    confirmed: bool = False  # The person gave their password again for this very action.

    @property
    def unblinded(self) -> bool:
        return self.role in UNBLINDED


SCHEDULER, WORKER = Actor("scheduler"), Actor("worker")
