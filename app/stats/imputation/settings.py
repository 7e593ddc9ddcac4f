"""What a design says about imputing a model's outcome."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field

from app.errors import Problem
from app.stats.endpoints import Endpoint
from app.stats.endpoints.levels import Levels
from app.stats.layout import Layout
from app.stats.part import Label, Name, Number, Part, Positive, listed, unknown
from app.stats.priors.forms import flattened

MOST_STATES = 12

Table = tuple[tuple[Annotated[Number, Field(ge=0, le=1e6)], ...], ...]


class Earlier(Part):
    """Data from before the trial. Lists follow the measurements in order of their days, and end with the outcome."""

    tables: tuple[Table, ...] | None = Field(
        None, description="For a binary outcome: participants by one measurement (rows) and the next (columns)."
    )
    participants: Annotated[Number, Field(gt=0, le=1e6)] | None = Field(
        None, description="For a continuous outcome: how many participants the summaries are worth."
    )
    means: tuple[Number, ...] | None = None
    sds: tuple[Positive, ...] | None = None
    correlations: tuple[Annotated[Number, Field(gt=-1, lt=1)], ...] | None = Field(
        None, description="Between each measurement and the next."
    )


class Imputation(Part):
    using: tuple[Name, ...] | None = Field(
        None, min_length=1, max_length=5, description="Auxiliary endpoints, beside the outcome's own early visits."
    )
    bins: dict[Name, Annotated[tuple[Number, ...], Field(min_length=1, max_length=MOST_STATES - 1)]] | None = Field(
        None, description="Where to cut each continuous auxiliary endpoint of a binary outcome."
    )
    by: tuple[Name, ...] = Field((), max_length=10, description="Factors that the relation depends on.")
    borrow: Annotated[Number, Field(ge=0.5, le=1e6)] | Literal["fully"] = Field(
        2.0, description="How many participants the common relation is worth to each arm and subtype."
    )
    earlier: Earlier | None = None
    delta: dict[Label, Number] | None = Field(
        None, description="By arm: what is added to the value, or the log odds, of an outcome that is missing."
    )

    def measurements(self, outcome: str, endpoints: Mapping[str, Endpoint]) -> dict[str, Endpoint]:
        """The series that predict the outcome, in order of their days, and last the outcome itself."""
        series: list[tuple[str, Endpoint]] = [
            pair for name in (*(self.using or ()), outcome) for pair in endpoints[name].series(name).items()
        ]
        *early, final = series
        early = [(key, part) for key, part in early if (part.due_days or 0) <= (final[1].due_days or 0)]
        return dict([*sorted(early, key=lambda pair: pair[1].due_days or 0), final])

    def cuts(self, series: str) -> tuple[float, ...]:
        return (self.bins or {}).get(series.partition(".")[0], ())

    def states(self, series: str, part: Endpoint) -> int:
        """How many values a measurement can take, once binned."""
        return len(part.levels) if isinstance(part, Levels) else max(len(self.cuts(series)), 1) + 1

    def describe(self, outcome: str, endpoints: Mapping[str, Endpoint]) -> str:
        *early, _ = self.measurements(outcome, endpoints)
        sharing = (
            "All arms share one relation, so an arm can differ only through the early measurements"
            if self.borrow == "fully"
            else f"Each arm and subtype has its own relation, and the common one is worth {self.borrow:g} participants"
        )
        by = f", given {listed(self.by)}" if self.by else ""
        earlier = " It starts from earlier data." if self.earlier else ""
        scale = "log odds" if endpoints[outcome].type == "binary" else "value"
        shifts = listed(f"{amount:+g} on {arm}" for arm, amount in (self.delta or {}).items())
        delta = f" The {scale} of a missing outcome is then moved by {shifts}." if self.delta else ""
        source = f"from {listed(early)}" if early else "from the outcomes of others"
        return f"Outcomes that are not in are multiply imputed {source}{by}. {sharing}.{earlier}{delta}"

    def problems(
        self, model: Part, outcome: str, layout: Layout, endpoints: Mapping[str, Endpoint]
    ) -> Iterator[Problem]:
        if getattr(model, "kind", None) not in ("conjugate", "regression"):
            yield Problem("only a conjugate model or a regression can have its outcomes imputed")
        if len(layout.domains) > 1:
            yield Problem("outcomes can be imputed only in a design with one domain")
        if any(len(flattened(prior).weights) > 1 for prior in (getattr(model, "effect_priors", None) or {}).values()):
            yield Problem("a regression whose effects have mixture priors cannot have its outcomes imputed")
        if (kind := endpoints[outcome].type) not in ("binary", "continuous"):
            yield Problem(f"only a binary or continuous outcome can be imputed, and {outcome} is {kind}")
            return
        for arm in sorted((self.delta or {}).keys() - set(layout.arms)):
            yield Problem(unknown("arm", arm, layout.arms), "delta")
        for name in self.by:
            if name not in layout.factors:
                yield Problem(unknown("factor", name, list(layout.factors)), "by")
            elif kind == "binary" and not layout.levels(name):
                yield Problem(f"a binary outcome is imputed by factors with levels, and {name} is a number", "by")
        if found := list(self._source_problems(outcome, endpoints)):
            yield from found
            return
        measurements = self.measurements(outcome, endpoints)
        if len(measurements) == 1 and not self.delta:
            yield Problem(f"there is nothing to impute from: give {outcome} early visits, or name endpoints", "using")
        if self.earlier:
            faults = self._table_faults if kind == "binary" else self._summary_faults
            yield from (Problem(cause, "earlier") for cause in faults(self.earlier, measurements))

    def _source_problems(self, outcome: str, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        binary, using, bins = endpoints[outcome].type == "binary", self.using or (), self.bins or {}
        for name in using:
            if name == outcome or using.count(name) > 1:
                yield Problem(f"{name} is used already", "using")
            elif (part := endpoints[name]).type not in ("binary", "continuous", "ordinal", "categorical") or (
                part.type == "categorical" and not binary
            ):
                yield Problem(f"{outcome} cannot be imputed from an endpoint of type {part.type}", "using")
            elif min(each.due_days or 0 for each in part.series(name).values()) > (endpoints[outcome].due_days or 0):
                yield Problem(f"{name} is due after {outcome}", "using")
            elif binary and isinstance(part, Levels) and len(part.levels) > MOST_STATES:
                yield Problem(f"{name} has more than {MOST_STATES} levels", "using")
            elif binary and part.type == "continuous" and name not in bins:
                yield Problem(f"a binary outcome is imputed from bins: say where to cut {name}", "bins")
        for name, cuts in bins.items():
            if not binary or name not in using or getattr(endpoints.get(name), "type", None) != "continuous":
                yield Problem("only a continuous auxiliary endpoint of a binary outcome is binned", f"bins.{name}")
            elif any(earlier >= later for earlier, later in pairwise(cuts)):
                yield Problem("the cuts must rise", f"bins.{name}")

    def _table_faults(self, earlier: Earlier, measurements: Mapping[str, Endpoint]) -> Iterator[str]:
        steps = list(pairwise(measurements))
        if earlier.model_dump(exclude_none=True).keys() != {"tables"} or len(earlier.tables or ()) != len(steps):
            yield f"give only `tables`, one for each of {listed(f'{first} to {second}' for first, second in steps)}"
            return
        for (first, second), table in zip(steps, earlier.tables or (), strict=True):
            rows, columns = self.states(first, measurements[first]), self.states(second, measurements[second])
            if [len(row) for row in table] != [columns] * rows:
                yield f"the table of {first} to {second} needs {rows} rows of {columns} counts"

    def _summary_faults(self, earlier: Earlier, measurements: Mapping[str, Endpoint]) -> Iterator[str]:
        count = len(measurements)
        lengths = [len(each or ()) for each in (earlier.means, earlier.sds, earlier.correlations, earlier.tables)]
        if not earlier.participants or lengths != [count, count, count - 1, 0]:
            yield f"give `participants`, {count} means and sds and {count - 1} correlations, for {listed(measurements)}"
