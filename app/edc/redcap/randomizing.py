"""Randomizing the records whose form is complete, and writing each allocation back."""

from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import select

from app.conduct.allocations import allocate
from app.conduct.errors import RefusalError
from app.conduct.in_force import sites_of
from app.conduct.inputs import Name, participant_key, problems
from app.conduct.roles import Actor, Role
from app.conduct.service import Service
from app.conduct.tables import allocations
from app.edc import values
from app.edc.cells import Absence
from app.edc.delivery import Trial
from app.edc.fields import COMPLETE, Fields, Series
from app.edc.readers.json_data import of_records
from app.edc.redcap.client import BATCH_RECORDS, Project, RedcapError
from app.edc.redcap.settings import Randomize
from app.edc.table import EVENT
from app.errors import InputError, Problem

LABEL = "REDCap connection"
LINE = 1  # A later line of therapy is asked for through the API.
_ID = TypeAdapter(Name)


class Randomizer:
    """No text that it reports names an arm."""

    def __init__(self, service: Service, trial: Trial, settings: Randomize, fields: Fields, project: Project) -> None:
        self.service, self.trial, self.settings, self.fields, self.project = service, trial, settings, fields, project
        self.problems: dict[str, str] = {}

    def run(self, recent: set[str]) -> dict[str, Any]:
        """Only a record that was saved lately is randomized: the patient of an old one may be long gone."""
        statuses, in_redcap = (self.fields.read(each, "text") for each in (self.settings.status, self.settings.written))
        known, count = self._texts(), 0
        waiting = [name for name, status in statuses.items() if status.value in COMPLETE and name not in known]
        randomize = self._randomizing()
        for name in waiting:
            try:
                if name in in_redcap:
                    raise InputError(f"{self.settings.write_to} has a value already, which this trial did not give")
                if name not in recent:
                    raise InputError("the form was completed over a day ago; save it again to randomize now")
                randomize(name)
                count += 1
            except (InputError, RefusalError) as error:
                self.problems[name] = str(error)
        # Somebody who moved here without a kit has nothing to write.
        texts = {name: text for name, text in (self._texts() if count else known).items() if text.strip("|")}
        for name in in_redcap.keys() & texts.keys():
            if in_redcap[name].value != texts[name]:
                self.problems[name] = f"{self.settings.write_to} differs from the allocation, and was left as it is"
        blank = {name: text for name, text in texts.items() if name not in in_redcap}
        written = sum(self._write({name: blank[name] for name in batch}) for batch in _batches(list(blank)))
        listed = [{"participant": name, "cause": cause} for name, cause in self.problems.items()]
        return {"randomized": count, "written": written, "unwritten": len(blank) - written, "problems": listed}

    def _texts(self) -> dict[str, str]:
        """By record, the kit if the trial is blind, or else the arm's code; with | between domains."""
        blind = self.trial.design.blinding == "double"
        query = select(allocations.c.participant_key, allocations.c.kit if blind else allocations.c.arm)
        query = query.where(allocations.c.arm.is_not(None))
        with self.service.database.read() as connection:
            rows = connection.execute(query.filter_by(trial=self.trial.id, line=LINE).order_by("number")).all()
        texts: dict[str, list[str]] = {}
        for key, text in rows:
            texts.setdefault(key, []).append(self.settings.codes.get(text, text) or "")
        return {name: "|".join(own) for name in self.fields.roster() if (own := texts.get(participant_key(name)))}

    def _randomizing(self) -> Callable[[str], None]:
        fields, own = self.fields, self.settings
        with self.service.database.read() as connection:
            ids = list(sites_of(connection, self.trial.id))
        if own.site and own.site not in ids:
            raise InputError(Problem(f"the trial has no site {own.site!r}", "randomize.site"))
        sites = fields.read(fields.mapping.site, ids) if fields.mapping.site and ids else {}
        factors = values.factors(self.trial.design, fields)
        answers = {what: values.read(fields, entry) for what, entry in own.confirmations.items()}

        def randomize(name: str) -> None:
            allocate(
                self.service,
                actor=Actor(LABEL, Role.SITE, own.site or _required(sites, name, "site")),
                trial=self.trial.id,
                participant=_checked(name),
                factors={factor: _required(series, name, factor) for factor, series in factors.items()},
                **{what: _required(series, name, what) == 1 for what, series in answers.items()},
            )

        return randomize

    def _write(self, texts: dict[str, str]) -> int:
        """How many could be read back. What REDCap says of a write proves nothing either way."""
        own, key = self.settings, self.project.id_field
        event, cause = {EVENT[0]: own.event} if own.event else {}, "REDCap did not keep it"
        try:
            self.project.write([{key: name, **event, own.write_to: text} for name, text in texts.items()])
        except RedcapError as error:
            cause = str(error)
        try:
            table = of_records(
                self.project.records(list(texts), [key, own.write_to]), self.fields.mapping.wanted(own.written)
            )
            mapping = self.fields.mapping.model_copy(update={"where": {}, "recorded_at": None})
            kept = Fields(table, mapping).read(own.written, "text")
        except RedcapError as error:
            kept, cause = {}, str(error)
        failed = [name for name, text in texts.items() if name not in kept or kept[name].value != text]
        self.problems |= dict.fromkeys(failed, f"the allocation is not yet in {own.write_to}: {cause}")
        return len(texts) - len(failed)


def _checked(record: str) -> str:
    try:
        return _ID.validate_python(record)
    except ValidationError as error:
        raise InputError(*(Problem(each.cause, "participant") for each in problems(error.errors()))) from None


def _required(series: Series, participant: str, what: str) -> Any:
    value = series[participant].value if participant in series else None
    if value is None or isinstance(value, ValueError | Absence):
        raise InputError(Problem(str(value) if isinstance(value, ValueError) else "this is required", what))
    return value


def _batches(names: list[str]) -> list[list[str]]:
    return [names[start : start + BATCH_RECORDS] for start in range(0, len(names), BATCH_RECORDS)]
