"""A scenario's true parameters, by trial, profile and arm. A profile is a combination of factor levels."""

import math

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtri

from app.design import Design
from app.simulation.scenarios import ArmTruth, Scenario, Uncertain
from app.simulation.streams import Streams
from app.simulation.succession import Succession
from app.stats.arrays import Bools, Floats, Ints
from app.stats.endpoints.levels import Levels
from app.stats.models import Model


def profile_factors(design: Design, scenario: Scenario) -> list[str]:
    """The factors that eligibility, a population or the truth depends on."""
    named = {name for effect in scenario.effects if effect.when for name in effect.when.names} | set(design.splitting)
    return sorted(name for name in design.factors if name in named and design.layout.levels(name))


def level_shares(design: Design, scenario: Scenario, factor: str) -> Floats:
    levels, stated = design.layout.levels(factor), scenario.factors.get(factor)
    shares = np.array([stated.get(level, 0.0) if isinstance(stated, dict) else 1.0 for level in levels])
    normalised: Floats = shares / shares.sum()
    return normalised


class Truth:
    def __init__(self, design: Design, scenario: Scenario, streams: Streams) -> None:
        self.design, self.scenario = design, scenario
        names, layout = profile_factors(design, scenario), design.layout
        self.shape = tuple(len(layout.levels(name)) for name in names)
        profiles = math.prod(self.shape)
        self.levels: dict[str, Ints] = dict(
            zip(names, np.indices(self.shape).reshape(len(names), profiles), strict=True)
        )
        """[F] for each factor."""
        self.prevalence: Floats = np.ones(profiles)
        for name, levels in self.levels.items():
            self.prevalence *= level_shares(design, scenario, name)[levels]
        self.subtype: Ints = np.broadcast_to(layout.subtype(self.levels), profiles)
        self.drift_days = scenario.drift_days or scenario.planned_days(design.max_participants)
        self.tables = {name: self._table(name, streams) for name in scenario.truth}
        """[T or 1, F, A] on day 0."""
        self.successions = {
            name: Succession(design, scenario, name, table, len(streams.trials))
            for name, table in self.tables.items()
            if scenario.follows_entries(name)
        }

    @property
    def members(self) -> Bools:
        """[P, F, A]: the profiles that occur in the population and are eligible for the arm."""
        layout = self.design.layout
        return (layout.members[:, self.subtype] & (self.prevalence > 0))[..., None] & layout.eligible[self.subtype]

    def parameter(self, endpoint: str, rows: Ints, profile: Ints, arm: Ints | int, day: Floats) -> Floats:
        """For participants [T, n]. It stays as small as it can, so broadcast it."""
        table = self.tables[endpoint]
        trials, profiles, arms = table.shape
        index = arm + profile * arms if profiles > 1 else arm
        if trials > 1:
            index = index + rows[:, None] * (profiles * arms)
        parameter = table.ravel().take(index)
        if succession := self.successions.get(endpoint):
            parameter = (parameter * succession.factor(rows, arm, day)).clip(*self.design.endpoints[endpoint].support)
        return self.drifted(endpoint, parameter, day, arm)

    def drifted(self, endpoint: str, parameter: Floats, day: Floats, arm: Ints | int | None = None) -> Floats:
        if not (drift := self.scenario.drift.get(endpoint)):
            return parameter
        return self.shifted(endpoint, parameter, np.minimum(day / self.drift_days, 1) * drift, arm)

    def shifted(self, endpoint: str, parameter: Floats, effect: Floats, arm: Ints | int | None = None) -> Floats:
        """After an effect on the natural scale. Without `arm`, the parameter is [..., A]."""
        if not isinstance(part := self.design.endpoints[endpoint], Levels):
            return part.shifted(parameter, effect)
        arms = self.design.layout.arms
        shares = self.scenario.behaviour(endpoint).spread_in(arms, np.arange(len(arms)) if arm is None else arm)
        return part.shifted(parameter, effect, shares)

    def estimand(self, model: Model, values: Floats, inverse: bool = False) -> Floats:
        """What the model estimates, from the true parameter: for a hazard, that may be the risk by a day."""
        endpoint = self.design.endpoints[model.endpoint]
        if not endpoint.accumulates or (estimand := model.estimand(endpoint)).accumulates:
            return values
        day, shape = estimand.due_days or 0.0, self.scenario.behaviour(model.endpoint).spread
        with np.errstate(divide="ignore"):
            return (
                (-np.log1p(-values.clip(0, 1))) ** (1 / shape) / day
                if inverse
                else -np.expm1(-((values * day) ** shape))
            )

    def average(self, model: Model, day: Floats, members: Bools, arms: Ints | None = None) -> Floats:
        """[T, P, A]: each arm's mean, or that of others [A], over the profiles [1, P, F, A] on each trial's day."""
        table = self.drifted(model.endpoint, self.tables[model.endpoint], day[:, None, None])
        table = self.estimand(model, table)[:, None]
        table = table if arms is None else table[..., arms]
        weights = members * self.prevalence[:, None]
        with np.errstate(invalid="ignore"):
            mean = (table * weights).sum(2) / weights.sum(2)
        return np.broadcast_to(mean, (len(day), *mean.shape[1:]))

    def _table(self, name: str, streams: Streams) -> Floats:
        design, stated = self.design, self.scenario.truth[name]
        own = {arm: getattr(stated[arm], "same_as", None) or arm for arm in design.layout.arms}
        factors = [getattr(stated[arm], "times_control", None) for arm in own.values()]
        control = own[design.layout.arms[design.layout.control]]
        columns = [
            self._drawn(name, source, stated[source], streams) * (factor or 1)
            for arm, factor in zip(own.values(), factors, strict=True)
            for source in [control if factor else arm]
        ]
        table = np.stack(np.broadcast_arrays(*columns), -1).repeat(len(self.prevalence), 1)
        labels = {factor: np.array(design.layout.levels(factor))[index, None] for factor, index in self.levels.items()}
        labels["arm"] = np.array(design.layout.arms)
        for effect in self.scenario.effects:
            if (effect.endpoint or design.primary_endpoint) == name and not effect.regimen:
                changed = self.shifted(name, table, np.array(effect.shift)) if effect.value is None else effect.value
                table = np.where(effect.when.evaluate(labels.__getitem__) if effect.when else True, changed, table)
        return table

    def _drawn(self, endpoint: str, arm: str, truth: ArmTruth, streams: Streams) -> Floats:
        """[T or 1, 1]"""
        if not isinstance(truth, Uncertain):
            return np.full((1, 1), float(truth))
        if truth.median_days:
            return np.full((1, 1), math.log(2) ** (1 / self.scenario.behaviour(endpoint).spread) / truth.median_days)
        if truth.odds_ratio and isinstance(part := self.design.endpoints[endpoint], Levels):
            arms = self.design.layout.arms
            shares = np.asarray(self.scenario.behaviour(endpoint).spread_in(arms, arms.index(arm)))
            return part.chances(shares, np.full((1, 1), math.log(truth.odds_ratio))) @ part.values
        uniform = streams.uniform(f"truth/{endpoint}/{arm}", 1)
        if truth.normal:
            return np.asarray(truth.normal.mean + truth.normal.sd * ndtri(uniform), float)
        if truth.gamma:
            return np.asarray(gammaincinv(truth.gamma[0], uniform) / truth.gamma[1], float)
        assert truth.beta
        return betaincinv(truth.beta[0], truth.beta[1], uniform)
