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
    VIEW_DOSES = auto()
    VIEW_AUDIT = auto()
    EXPORT = auto()
    MANAGE_SITES = auto()
    PAUSE = auto()
    AMEND = auto()
    LOCK = auto()
    LOCK_ARM = auto()
    VIEW_LOCKS = auto()
    VIEW_ROLES = auto()
    APPROVE_ROLES = auto()
    REPORT_DISCLOSURE = auto()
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
    Permission.VIEW_DOSES: UNBLINDED | {Role.INVESTIGATOR, Role.COORDINATOR},
    Permission.VIEW_AUDIT: UNBLINDED | {Role.AUDITOR},
    Permission.EXPORT: UNBLINDED | {Role.AUDITOR},
    Permission.MANAGE_SITES: frozenset({Role.ADMIN, Role.COORDINATOR}),
    Permission.PAUSE: UNBLINDED | {Role.COORDINATOR, Role.INVESTIGATOR},
    Permission.AMEND: frozenset({Role.STATISTICIAN}),
    Permission.LOCK: frozenset({Role.STATISTICIAN, Role.COORDINATOR}),
    Permission.LOCK_ARM: UNBLINDED,
    Permission.VIEW_LOCKS: UNBLINDED | {Role.ADMIN, Role.COORDINATOR, Role.AUDITOR},
    Permission.VIEW_ROLES: UNBLINDED | {Role.ADMIN, Role.COORDINATOR, Role.AUDITOR},
    Permission.APPROVE_ROLES: UNBLINDED | {Role.COORDINATOR},
    Permission.REPORT_DISCLOSURE: frozenset(Role) - {Role.EDC},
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

# What an auditor gains at the final unblinding.
AFTER_UNBLINDING = frozenset({Permission.VIEW_RESULTS, Permission.VIEW_OUTCOMES})
# These lead to an arm, so in a live trial no role that the administrator gave alone has them.
ONCE_APPROVED = frozenset({Permission.APPROVE_ROLES, Permission.CONNECT_EDC, Permission.VIEW_DOSES})
# An unblinded actor's every other call is logged as a view, so that no new route can go unlogged.
SHOWS_NO_RESULTS = frozenset({Permission.VIEW_TRIAL, Permission.VIEW_ROLES, Permission.APPROVE_ROLES})


@dataclass(frozen=True, slots=True)
class Actor:
    """Whoever acts: a person, a token's holder, or the service itself."""

    label: str  # As written in the audit log.
    role: Role | None = None
    site: str | None = None
    name: str = ""
    grant: str | None = None
    approved: bool = False  # A second person vouches for the role, or this is a test trial.
    blind_lifted: bool = False  # For an auditor, by the final unblinding.
    # A person has these, and a token has not.
    account: str | None = None
    session: str | None = None
    confirmed: bool = False  # They gave their password again for this very action.
    may_sign: bool = False  # And a code, now or at an earlier signing since logging in.

    @property
    def unblinded(self) -> bool:
        return self.role in UNBLINDED or self.blind_lifted

    @property
    def identity(self) -> str:
        """The same in each of a person's roles."""
        return self.account or self.label

    def holds(self, permission: Permission) -> bool:
        return self.role in HOLDERS[permission] or (self.blind_lifted and permission in AFTER_UNBLINDING)


SCHEDULER, WORKER = Actor("scheduler"), Actor("worker")
