"""A simulation as runs and shards. It follows from its inputs alone, so any number of workers gives one result."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from app.design import Design
from app.errors import InputError, Problem
from app.simulation import nulls
from app.simulation.characteristics import measure
from app.simulation.runner import MAX_LOOKS, TOO_MANY_LOOKS, play
from app.simulation.scenarios import Scenario, Scenarios
from app.simulation.streams import Streams
from app.simulation.summary import Row, Summary, merge, rows
from app.simulation.traces import trace

MAX_TRIALS = 10_000_000
MAX_PARTICIPANTS = 10**11
"""Over all trials of all runs, counting each trial at its largest."""
MAX_EXAMPLES = 20
MAX_SEED = 2**53 - 1

_BATCH_PARTICIPANTS = 2_000_000
_SHARDS_PER_RUN = 200


class Run(NamedTuple):
    name: str
    scenario: Scenario
    design: Design
    errors: bool
    others: bool


class Shard(NamedTuple):
    run: int
    trials: range


@dataclass(frozen=True)
class Plan:
    design: Design
    scenarios: Scenarios
    trials: int
    seed: int
    examples: int = 0
    """How many trials of each scenario to show look by look."""

    def __post_init__(self) -> None:
        if not 1 <= self.trials <= MAX_TRIALS:
            raise InputError(Problem(f"expected from 1 to {MAX_TRIALS:,}", "trials"))
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(Problem(f"expected from 0 to {MAX_SEED}", "seed"))
        if not 0 <= self.examples <= min(MAX_EXAMPLES, self.trials):
            raise InputError(Problem(f"expected from 0 to {min(MAX_EXAMPLES, self.trials)}", "examples"))
        looks, most = self.design.looks, self.design.max_participants
        if (
            looks.count in ("participants", "outcomes")
            and looks.reached(np.array(most), looks.final or most) >= MAX_LOOKS
        ):
            raise InputError(TOO_MANY_LOOKS)
        if (size := self.trials * len(self.runs) * self.design.max_participants) > MAX_PARTICIPANTS:
            raise InputError(
                Problem(f"that is up to {size:,} participants; the limit is {MAX_PARTICIPANTS:,}", "trials")
            )

    @cached_property
    def runs(self) -> list[Run]:
        return [
            run
            for name, scenario in nulls.expanded(self.design, self.scenarios).items()
            for run in self._runs(name, scenario)
        ]

    def _runs(self, name: str, scenario: Scenario) -> Iterator[Run]:
        design = self.design
        apart = not all(rule.binds for rule in design.rules) and nulls.has_null(design, scenario)
        yield Run(name, scenario, design, errors=not apart, others=True)
        if apart:
            yield Run(
                name,
                scenario,
                design.changed(rules=tuple(rule for rule in design.rules if rule.binds)),
                errors=True,
                others=False,
            )

    @cached_property
    def batch_size(self) -> int:
        limits = [model.batch_size for model in self.design.models.values()]
        most = 2500 if self.design.cohorts else 1000  # Their trials are small, so each step's overhead counts.
        return max(1, min(most, _BATCH_PARTICIPANTS // self.design.max_participants, *limits))

    @cached_property
    def shards(self) -> list[Shard]:
        size = self.batch_size * math.ceil(self.trials / self.batch_size / _SHARDS_PER_RUN)
        starts = range(0, self.trials, size)
        return [Shard(run, range(at, min(at + size, self.trials))) for run in range(len(self.runs)) for at in starts]

    def run_shard(self, index: int) -> Summary:
        shard = self.shards[index]
        _, scenario, design, errors, others = self.runs[shard.run]
        batches = [shard.trials[at : at + self.batch_size] for at in range(0, len(shard.trials), self.batch_size)]
        with threadpool_limits(1):
            return merge(
                measure(design, play(design, scenario, Streams(self.seed, each)), errors, others) for each in batches
            )

    def result(self, summaries: Sequence[Summary]) -> Row:
        """From the summaries of all shards, in their order."""
        characteristics = []
        for index, run in enumerate(self.runs):
            own = (summary for shard, summary in zip(self.shards, summaries, strict=True) if shard.run == index)
            characteristics += [{"scenario": run.name} | row for row in rows(merge(own))]
        errors = [row for row in characteristics if row["measure"] == "type_i_error"]
        worst = {row["arm"]: row for row in sorted(errors, key=lambda row: row["value"])}
        return {
            "title": self.design.title,
            "design_hash": self.design.hash,
            "scenarios": self.scenarios.document,
            "trials": self.trials,
            "seed": self.seed,
            "versions": {name: version(name) for name in ("equipoise", "numpy", "scipy")},
            "characteristics": characteristics,
            "worst_type_i_error": [worst[arm] for arm in (None, *self.design.layout.arms) if arm in worst],
            "example_trials": [
                {
                    "scenario": name,
                    "trial": trial,
                    "looks": trace(self.design, self.scenarios.complete(name), self.seed, trial),
                }
                for name in self.scenarios.scenarios
                for trial in range(self.examples)
            ],
        }
