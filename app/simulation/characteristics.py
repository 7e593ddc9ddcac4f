"""The operating characteristics of a played batch."""

from itertools import product

import numpy as np

from app.design import Design
from app.design.rules import VERDICTS
from app.engine.state import DROPPED, Ending
from app.engine.values import by_control
from app.simulation.hypotheses import false_claims, possible_controls, success_rules
from app.simulation.runner import Played
from app.simulation.summary import Summary, Tally
from app.stats.arrays import Bools, Floats, Ints
from app.stats.evidence import Evidence
from app.stats.layout import NO_ARM
from app.stats.posterior import SIMULATED, Effort

LEVEL = 0.95


def measure(design: Design, played: Played, errors: bool, others: bool) -> Summary:
    """Type I error is measured apart where it needs a run without the rules that do not bind."""
    tally = Tally(len(played.duration))
    if others:
        _verdicts(design, played, tally)
    _claims(design, played, tally, errors, others)
    if others:
        _sizes(design, played, tally)
        _endings(design, played, tally)
    # With several domains an arm has no truth of its own, nor has it one truth if that follows the arms' entries.
    if others and len(design.domains) == 1:
        if design.endpoints[design.primary_endpoint].type == "binary" and not design.platform:
            _failures(design, played, tally)
        if design.models and next(iter(design.models.values())).has_truth and not played.cohort.truth.successions:
            _estimates(design, played, tally)
    return tally.summary


def _by_arm(design: Design, tally: Tally, name: str, happened: Bools, **where: object) -> None:
    """[T, P, A] for the trial, for each arm, and for each arm in each population."""
    layout = design.layout
    tally.mean(name, happened.any((1, 2)), **where)
    for arm, label in enumerate(layout.arms):
        tally.mean(name, happened[:, :, arm].any(1), arm=label, **where)
    for population, arm in np.argwhere(layout.available) if design.populations else ():
        place = {"arm": layout.arms[arm], "population": layout.populations[population]}
        tally.mean(f"{name}_by_population", happened[:, population, arm], **place, **where)


def _verdicts(design: Design, played: Played, tally: Tally) -> None:
    layout = design.layout
    possible: set[str | None] = {"success", *(rule.verdict for rule in design.rules)}
    if any(
        arm.control and arm.id in (rule.arms or ()) for rule in success_rules(design).values() for arm in design.arms
    ):
        possible.add("control_wins")
    for code, verdict in enumerate(VERDICTS):
        if verdict in possible:
            given = played.state.verdicts == code
            _by_arm(design, tally, verdict, given)
            first = np.where(given, played.decided, np.iinfo(np.int32).max).min((1, 2))[given.any((1, 2))]
            for look, count in zip(*np.unique(first, return_counts=True), strict=True):
                tally.share(f"{verdict}_by_look", int(count), look=int(look))
            for population, arm in np.argwhere(given.any(0)):
                place = {"arm": layout.arms[arm], "population": layout.populations[population]}
                looks = played.decided[given[:, population, arm], population, arm]
                for look, count in zip(*np.unique(looks, return_counts=True), strict=True):
                    tally.share(f"{verdict}_by_look", int(count), **place, look=int(look))


def _claims(design: Design, played: Played, tally: Tally, errors: bool, power: bool) -> None:
    """Successes that are false and that are true, for the arms that can have such a one in the scenario."""
    won = played.state.verdicts == VERDICTS.index("success")
    made, possible = np.zeros((2, *won.shape), bool), np.zeros((2, len(design.arms)), bool)
    experimental = ~design.layout.controls
    controls = possible_controls(design, played.cohort.truth)
    for (index, rule), control in product(success_rules(design).items(), controls):
        false = false_claims(design, rule, played.cohort.truth, control)
        claims = (
            np.stack([false, ~false])
            & design.rule_scopes[index]
            & experimental
            & (np.arange(len(design.arms)) != control)
        )
        made |= won & (played.fired[index] > 0) & claims & ((played.against == control) | (len(controls) == 1))
        possible |= claims.any((1, 2)) | (experimental & played.cohort.truth.scenario.uncertain)
    for name, wanted, happened, arms in zip(("type_i_error", "power"), (errors, power), made, possible, strict=True):
        if wanted and arms.any():
            tally.mean(name, happened.any((1, 2)))
            for arm in np.flatnonzero(arms):
                tally.mean(name, happened[:, :, arm].any(1), arm=design.layout.arms[arm])


def _sizes(design: Design, played: Played, tally: Tally) -> None:
    main, rows = played.cohort.data.main, played.state.rows
    cut = design.cut(played.cohort.data, played.duration, rows)
    randomized = cut.pool(main.counts(rows))
    for name, values in (("participants", main.assigned), ("duration_days", played.duration)):
        tally.mean(name, values)
        tally.quantiles(f"{name}_quantile", values)
    for arm, label in enumerate(design.layout.arms):
        tally.mean("participants", randomized[:, 0, arm], arm=label)
        tally.mean("allocation", randomized[:, 0, arm] / np.maximum(main.assigned, 1), arm=label)
        for population, name in enumerate(design.populations, 1):
            tally.mean("participants_by_population", randomized[:, population, arm], arm=label, population=name)
    if design.cohorts and design.endpoints[design.primary_endpoint].has_events:
        events = cut.totals(design.primary_endpoint)[1].sum(1)
        tally.mean("events", events.sum(1))
        for arm, label in enumerate(design.layout.arms):
            tally.mean("events", events[:, arm], arm=label)


def _endings(design: Design, played: Played, tally: Tally) -> None:
    state = played.state
    for ending in Ending:
        name = "stalled" if ending == Ending.RUNNING else ending.name.lower()
        tally.mean("ending", state.ending == ending.value, ending=name)
    for look, count in zip(*np.unique(state.position, return_counts=True), strict=True):
        tally.share("ending_by_look", int(count), look=int(look))
    for arm, label in enumerate(design.layout.arms):
        tally.mean("dropped", (state.status[:, :, arm] == DROPPED).all(1) & ~played.concluded[:, arm], arm=label)
    for rule, fired in zip(design.rules, played.fired, strict=True):
        _by_arm(design, tally, "rule", fired > 0, rule=rule.name)
    tally.mean("held_looks", played.held)


def _failures(design: Design, played: Played, tally: Tally) -> None:
    """Each participant's true chance of failing, on their own arm and under equal randomization."""
    cohort, name = played.cohort, design.primary_endpoint
    data, size = cohort.data, cohort.data.main.assigned
    places = slice(0, size.max())
    present = np.arange(size.max()) < size[:, None]
    profile, day = cohort.arrivals.profile[:, places], data.day[:, places]

    def chance(arm: Ints | int) -> Floats:
        return cohort.truth.parameter(name, played.state.rows, profile, arm, day)

    eligible = design.layout.eligible / design.layout.eligible.sum(1, keepdims=True)
    subtype = data.subtype[:, places] if len(eligible) > 1 else 0
    equal = sum(chance(arm) * eligible[subtype, arm] for arm in range(len(design.arms)))
    ones = [
        np.broadcast_to(each, present.shape).sum(1, where=present) for each in (chance(data.main.arm[:, places]), equal)
    ]
    own, under_equal = ones if design.endpoints[name].sign < 0 else size - np.array(ones)
    tally.mean("failures", own)
    tally.mean("failures_if_equal", under_equal)
    tally.mean("failures_avoided", (under_equal - own).round(9))


def _estimates(design: Design, played: Played, tally: Tally) -> None:
    """Of the first model at each trial's last look, against the truth half-way through its accrual, or at its end."""
    layout, data, truth, state = design.layout, played.cohort.data, played.cohort.truth, played.state
    name, model = next(iter(design.models.items()))
    cut = design.cut(data, np.maximum(state.day, 0), state.rows)
    posterior = Evidence(design.models, cut, Effort(SIMULATED, played.seeds + 2**40)).posterior(name)
    index = np.maximum(cut.size - 1, 0) // (1 if model.reports_latest else 2)
    day = np.where(cut.size > 0, data.day[state.rows, index], 0)
    mean, true = posterior.mean().value, truth.average(model, day, truth.members[None])
    found = [("", mean - true, posterior.above(np.nan_to_num(true)).value)]
    if layout.control != NO_ARM:
        both = (truth.members & truth.members[..., layout.references])[None]
        effect = truth.average(model, day, both) - truth.average(model, day, both, layout.references)
        control, amount = np.full(len(day), layout.control), np.nan_to_num(effect)
        error = by_control(layout, control, posterior.contrast_mean).value - effect
        if any(rule.then == "make_control" for rule in design.rules):
            error[..., layout.planned] = np.nan  # A late arm may never meet the original control.
        beyond = by_control(layout, control, lambda each: posterior.contrast_above(each, "difference", amount))
        found.append(("effect_", error, beyond.value))
    for prefix, error, above in found:
        covered = np.where(np.isnan(error) | np.isnan(above), np.nan, np.abs(above - 0.5) <= LEVEL / 2)
        for population, arm in np.argwhere(layout.available):
            place = {"arm": layout.arms[arm], "population": layout.populations[population]}
            suffix = "_by_population" if population else ""
            tally.mean(f"{prefix}bias{suffix}", error[:, population, arm], **place)
            tally.mean(f"{prefix}rmse{suffix}", error[:, population, arm] ** 2, **place)
            tally.mean(f"{prefix}coverage{suffix}", covered[:, population, arm], **place)
