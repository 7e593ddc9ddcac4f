"""What a site confirms of a participant before they are randomized."""

from app.conduct.history import Record
from app.errors import InputError, Problem

_FACTS = {
    "eligible": "the participant is eligible",
    "consent": "the participant has given consent",
    "no_envelope": "none of the site's envelopes was opened for this participant; if one was, enter it instead",
}


def confirmed(trial: Record, eligible: bool | None, consent: bool | None) -> bool:
    """Whether both were confirmed."""
    require_true(trial, eligible=eligible, consent=consent)
    return bool(eligible and consent)


def require_true(trial: Record, **answers: bool | None) -> None:
    """Only a test trial may leave one out."""
    problems = [
        Problem(f"confirm with true that {_FACTS[field]}", field)
        for field, answer in answers.items()
        if answer is False or (answer is None and trial["mode"] == "live")
    ]
    if problems:
        raise InputError(*problems)
