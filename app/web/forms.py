"""Forms. One that is refused comes back as it was typed, with each fault beside its field and in a summary."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Literal, TypeVar

from fastapi import Response
from pydantic import BaseModel, SecretStr, ValidationError
from sqlalchemy import select
from starlette.datastructures import FormData, UploadFile

from app.conduct import sessions
from app.conduct.credentials import Credentials
from app.conduct.errors import ConflictError, ForbiddenError, RefusalError
from app.conduct.inputs import problems
from app.conduct.roles import Actor
from app.conduct.tables import access
from app.errors import InputError, Problem
from app.web.rendering import sentence, words
from app.web.routing import status_of
from app.web.visits import Visit

Values = dict[str, Any]
Model = TypeVar("Model", bound=BaseModel)
Kind = Literal[
    "text", "email", "password", "new-password", "code", "number", "whole", "date", "clock", "prose",
    "document", "choice", "choices", "tick", "file", "hidden",
]  # fmt: skip

REFILL = "_refill"
"""In a form's data: show it filled in, and do nothing."""
_DECIMAL = re.compile(r"[+-]?(\d{1,30}[.,]?\d{0,30}|[.,]\d{1,30})")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Kind = "text"
    hint: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    optional: bool = False
    marked: bool = True
    value: str | Sequence[str] = ""
    missing: str = ""
    """What to say if it is left empty."""

    def read(self, typed: FormData) -> Any:
        """None if it is empty. Raises ValueError with the cause."""
        given = typed.getlist(self.name)
        if self.kind == "file":
            value: Any = next((each for each in given if isinstance(each, UploadFile) and each.filename), None)
        else:
            texts = [each.replace("\r\n", "\n") for each in given if isinstance(each, str) and each.strip()]
            if self.options and not set(texts) <= self.options.keys():
                raise ValueError("choose from the list")
            value = None if not texts else texts if self.kind == "choices" else self._converted(texts[0])
        if value is None and not self.optional:
            raise ValueError(self.missing or ("choose one" if self.options else "this is required"))
        return bool(value) if self.kind == "tick" else value

    def _converted(self, text: str) -> Any:
        match self.kind:
            case "number":
                return read_number(text)
            case "whole":
                if not (_THOUSANDS.fullmatch(text.strip()) or re.fullmatch(r"\d{1,18}", text.strip())):
                    raise ValueError("enter a whole number, such as 12")
                return int(text.replace(",", ""))
            case "date":
                try:
                    return date.fromisoformat(text.strip())
                except ValueError:
                    raise ValueError("enter a real date, such as 2030-01-31") from None
            case "password" | "new-password" | "document" | "choice" | "hidden":
                return text
        return text.strip()


@dataclass(frozen=True)
class Form:
    title: str
    button: str
    fields: Sequence[Field]
    back: str | None = ""
    """The path that cancelling leads to, as `Visit.url` gives it."""
    intro: str = ""
    warning: str = ""
    facts: Sequence[tuple[str, str]] = ()
    danger: bool = False
    proof: Literal["password", "signature"] | None = None
    """What a live trial asks for besides."""
    meaning: str = ""
    template: str = "form"
    context: Mapping[str, Any] = field(default_factory=dict)


def reason(label: str = "Reason", hint: str = "It goes on the record, with your name.", **more: Any) -> Field:
    return Field("reason", label, "prose", hint, **more)


def lenient(own: Field) -> Field:
    """It may be left empty where another answer stands in for it, and its label does not call it optional."""
    return replace(own, optional=True, marked=False)


def labelled(names: Iterable[str]) -> dict[str, str]:
    return {name: words(name) for name in names}


def as_they_are(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def read_number(text: str) -> float:
    """A phone's keypad may offer only a comma, so it is a decimal mark wherever it cannot mean thousands."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if _THOUSANDS.fullmatch(text):
        raise ValueError("the comma is ambiguous: use a point for decimals, and nothing between thousands")
    if not _DECIMAL.fullmatch(text):
        raise ValueError("enter a number without its unit, such as 12 or 7.5")
    return float(text.replace(",", "."))


def handle(visit: Visit, form: Form, act: Callable[[Values], Response]) -> Response:
    """Show the form, or act on it. Where it asks for proof, `act` finds the actor who gave it as `signer`."""
    if visit.request.method == "GET":
        return show(visit, form)
    if REFILL in visit.typed:
        return show(visit, form, visit.typed)
    try:
        values = read(_all_fields(visit, form), visit.typed)
        if form.proof:
            values["signer"] = _signer(visit, form, values)
        return act(values)
    except (InputError, RefusalError) as error:
        return show(visit, form, visit.typed, error)


def read(fields: Iterable[Field], typed: FormData) -> Values:
    values, faults = {}, []
    for each in fields:
        try:
            values[each.name] = each.read(typed)
        except ValueError as error:
            faults.append(Problem(str(error), each.name))
    if faults:
        raise InputError(*faults)
    return values


def checked(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Check the values that were given as the API checks its request."""
    own = {name: value for name, value in values.items() if name in model.model_fields and value is not None}
    try:
        return model.model_validate(own)
    except ValidationError as error:
        raise InputError(*map(_reworded, problems(error.errors()))) from None


def require_unchanged(shown: str, present: str) -> None:
    """Nobody signs a design other than the one that they were shown."""
    if shown != present:
        raise ConflictError("The design has changed since this page was opened. Cancel, and read it again.")


def show(
    visit: Visit, form: Form, typed: FormData | None = None, error: InputError | RefusalError | None = None
) -> Response:
    found = error.problems if isinstance(error, InputError) else [Problem(str(error))] if error else []
    fields = list(_all_fields(visit, form))
    if typed is not None:
        fields = [replace(each, value=_typed_in(each, typed)) for each in fields]
    faults = [_placed(each, fields) for each in found[:50]]
    shown = {"form": form, "fields": fields, "faults": faults}
    return visit.show(form.template, status_of(error) if error else 200, **shown, **form.context)


def _typed_in(own: Field, typed: FormData) -> str | list[str]:
    if own.kind in ("password", "new-password", "code", "file"):
        return ""
    texts = [each.replace("\r\n", "\n") for each in typed.getlist(own.name) if isinstance(each, str)]
    return texts if own.kind == "choices" else "".join(texts[:1])


def _placed(problem: Problem, fields: Sequence[Field]) -> dict[str, Any]:
    """With the field that it is in, and one wording for the summary and the field."""
    own = next((each for each in fields if f"{problem.field}.".startswith(f"{each.name}.")), None)
    if own is None:
        return {"field": None, "line": None, "text": sentence(str(problem))}
    if own.kind in ("document", "file"):
        inner = replace(problem, field=problem.field.removeprefix(own.name).lstrip("."))
        cause = str(replace(inner, line=None))
        return {
            "field": own.name,
            "line": problem.line if own.kind == "document" else None,
            "text": f"{own.label}: {inner}",
            "cause": cause,
        }
    text = problem.cause if problem.cause == own.missing else f"{own.label.rstrip('?')}: {problem.cause}"
    return {"field": own.name, "line": None, "text": sentence(text)}


def _reworded(problem: Problem) -> Problem:
    if "match pattern" in problem.cause:
        address = "@" in problem.cause
        cause = "enter one, such as name@example.org" if address else "use up to 64 letters, digits, - and _"
        return replace(problem, cause=cause)
    cause = re.sub(r"^(String|Input|Value) should", "it must", problem.cause)
    return replace(problem, cause=cause.replace("items after validation", "characters"))


def _all_fields(visit: Visit, form: Form) -> Iterable[Field]:
    yield from form.fields
    if visit.test or not form.proof:
        return
    hint = f"By giving it you sign: “{form.meaning}”." if form.meaning else "To confirm that it is you."
    yield Field("password", "Your password", "password", hint)
    signed = select(access.sessions.c.hash).filter_by(hash=visit.actor.session, has_signed=True)
    if form.proof == "signature" and not visit.rows(signed):
        hint = "Because this is your first signature since logging in."
        yield lenient(Field("_code", "Code from your authenticator", "code", hint))


def _signer(visit: Visit, form: Form, values: Values) -> Actor:
    if visit.test:
        return visit.actor
    given = checked(Credentials, {"password": SecretStr(values["password"]), "code": values.get("_code")})
    try:
        signer = sessions.confirm(visit.service, visit.actor, given)
    except ForbiddenError as error:
        raise InputError(Problem(str(error)[0].lower() + str(error)[1:], "password")) from None
    if form.proof == "signature" and not signer.may_sign:
        raise InputError(Problem("enter it, since this is your first signature since logging in", "_code"))
    return signer
