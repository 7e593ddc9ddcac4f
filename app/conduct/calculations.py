"""Priors, meta-analyses and re-analyses as jobs. They change nothing in the trial, and its audit log keeps them."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

from pydantic import Field, model_validator
from sqlalchemy import Connection, RowMapping, select

from app.conduct import analyses, cuts, jobs, tables
from app.conduct.errors import ConflictError, NotFoundError
from app.conduct.history import changing, read_trial
from app.conduct.in_force import sites_of, state_of, version_of
from app.conduct.inputs import Number
from app.conduct.records import as_json
from app.conduct.roles import WORKER, Actor
from app.conduct.service import Service
from app.conduct.tables import calculations
from app.design import Design, parse_design
from app.design.reading import validate
from app.engine import single
from app.engine.counts import Counts, check_counts, participants_of
from app.engine.records import data_of
from app.engine.results import Row
from app.engine.state import Look
from app.errors import inside
from app.stats.part import Part, listed
from app.stats.posterior import Precision
from app.stats.priors.building import Elicitation, Update
from app.stats.synthesis.network import Network
from app.stats.synthesis.predictive import Predictive
from app.stats.synthesis.survival import Survival

WITH_STATUS = select(calculations, tables.jobs.c.status, tables.jobs.c.error).join_from(calculations, tables.jobs)


class Reanalysis(Part):
    counts: tuple[Counts, ...] = Field(min_length=1, max_length=5000)
    design: dict[str, Any] | None = Field(None, description="By default, the trial's own.")
    sensitivity: dict[str, Any] | None = Field(None, description="In place of the design's.")


class Repetition(Part):
    analysis: Number
    sensitivity: dict[str, Any] = Field(description="As a design writes it.")


class Calculation(Part):
    """Give one of these."""

    elicit: Elicitation | None = None
    borrow: Update | None = None
    map: Predictive | None = None
    network: Network | None = None
    survival: Survival | None = None
    reanalyse: Reanalysis | None = Field(None, description="An analysis of a published trial's counts by arm.")
    repeat: Repetition | None = Field(None, description="One of this trial's analyses under other priors.")

    @model_validator(mode="after")
    def _one(self) -> Self:
        if sum(settings is not None for _, settings in self) != 1:
            raise ValueError(f"give one of {listed(Calculation.model_fields, 'or')}")
        return self

    @property
    def method(self) -> str:
        return next(name for name, settings in self if settings is not None)


def request(service: Service, *, actor: Actor, trial: str, calculation: Calculation) -> int:
    """Whatever is wrong with it is refused now, before it is queued."""
    if (own := calculation.reanalyse) and own.design is None:
        with service.database.read() as connection:
            design = version_of(connection, trial, read_trial(connection, trial)["design_version"]).design
        calculation = Calculation(reanalyse=own.model_copy(update={"design": design.document}))
    with inside(calculation.method):
        _prepared(service, trial, calculation)
    document = calculation.model_dump(mode="json", exclude_none=True)
    with changing(service, trial, actor) as history:
        number = history.next_number(calculations.c.id)
        history.begin("calculation.requested")
        row = {"id": number, "at": history.now, "method": calculation.method, "request": document, "result": None}
        history.add(calculations, row | {"job": jobs.enqueue(history, "calculation", calculation=number)})
    return number


def run_calculation(service: Service, job: jobs.Job) -> None:
    with service.database.read() as connection:
        row = find(connection, job.trial, job.arguments["calculation"])
    found = _prepared(service, job.trial, validate(Calculation, row["request"]))()
    with changing(service, job.trial, WORKER) as history:
        jobs.finish(history.connection, job)
        history.begin("calculation.completed")
        history.change(calculations, row, result=as_json(found))


def find(connection: Connection, trial: str, calculation: int) -> RowMapping:
    query = WITH_STATUS.where(calculations.c.trial == trial, calculations.c.id == calculation)
    if (row := connection.execute(query).mappings().first()) is None:
        raise NotFoundError(f"The trial has no calculation {calculation}.")
    return row


def _prepared(service: Service, trial: str, calculation: Calculation) -> Callable[[], Row]:
    """Checks it, and gives the work that is left."""
    if own := calculation.reanalyse:
        with inside("design"):
            design = parse_design(own.design)
        design = design if own.sensitivity is None else _under(design, own.sensitivity)
        check_counts(design, own.counts)
        return lambda: single.analyse_undated(design, participants_of(design, own.counts))
    if repeat := calculation.repeat:
        with service.database.read() as connection:
            row = analyses.find(connection, trial, repeat.analysis)
            if not analyses.runs_of(connection, trial, repeat.analysis):
                raise ConflictError(f"Analysis {repeat.analysis} has not run yet.")
            design = version_of(connection, trial, row["design_version"]).design
        return partial(_repeated, service, row, _under(design, repeat.sensitivity))
    settings: Elicitation | Update | Predictive | Network | Survival = getattr(calculation, calculation.method)
    settings.check()
    return settings.run


def _under(design: Design, sensitivity: Row) -> Design:
    return parse_design(design.document | {"sensitivity": sensitivity})


def _repeated(service: Service, analysis: RowMapping, design: Design) -> Row:
    """With the analysis's own cut, state and seed."""
    name = analysis["trial"]
    with service.database.read() as connection:
        trial, sites = read_trial(connection, name), sites_of(connection, name)
        version = version_of(connection, name, analysis["design_version"])
        state = state_of(connection, name, analysis["release"])
        rows = cuts.read_rows(connection, name, analysis["cut_counter"])
        run = analyses.standing_run(analyses.runs_of(connection, name, analysis["id"]))
    data, look = (
        data_of(design, cuts.participants(trial, version, sites, rows)),
        single.from_json(Look, analysis["look"]),
    )
    _, results = single.analyse(design, state, data, look, int(run["seed"]), Precision(**run["precision"]))
    return {key: results[key] for key in ("priors", "sensitivity", "failure")}
