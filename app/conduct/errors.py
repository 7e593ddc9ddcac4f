"""Why a well-formed request is refused. The texts may reach blinded readers."""


class RefusalError(Exception):
    """The base of all refusals."""


class UnauthenticatedError(RefusalError):
    """No token, or one that is unknown or revoked."""


class ForbiddenError(RefusalError):
    """The token's role or trial does not allow it."""


class NotFoundError(RefusalError):
    """There is no such record."""


class ConflictError(RefusalError):
    """The trial's state forbids it."""


class LikelyDuplicateError(ConflictError):
    """The same person seems to have been randomized under another id."""
