"""The gbm-agile model, with its borrowing and time machine, at 120 of 300 participants and 28 deaths."""

import numpy as np

from app.engine.records import Participant, Report, data_of
from app.engine.state import State
from app.stats.evidence import Evidence
from app.stats.posterior import LIVE, SIMULATED, Effort
from tests.simulation.worlds import example

ARMS, DISEASES = ("standard", "first_drug"), ("methylated", "unmethylated", "recurrent")
NUMBER = np.arange(300)
DAY, ARM, DISEASE = NUMBER * 2.5, NUMBER % 2, NUMBER // 2 % 3
TODAY, END, CUT = 300.0, 750.0 + 365, 365


class Survival:
    def __init__(self):
        self.design, self.rng = example("gbm-agile")[0], np.random.default_rng(2)
        self.days = self.rng.exponential(np.array([700, 500, 350])[DISEASE] / np.array([1, 0.6])[ARM])
        self.now = self._evidence(self.days, TODAY, LIVE, 1)

    def _evidence(self, days, today, precision, seed):
        people = []
        for own, day, arm, disease in zip(days, DAY[today > DAY], ARM, DISEASE, strict=False):
            report = Report(
                {"days": float(min(own, today - day)), "event": int(own < today - day)}, min(today, day + own)
            )
            people.append(Participant(ARMS[arm], {"disease": DISEASES[disease]}, {"death": [report]}, day, 0, ARMS))
        cut = self.design.cut(data_of(self.design, people), today)
        return Evidence(self.design.models, cut, Effort(precision, np.array([seed])))

    def _quantity(self, name, evidence):
        """By population, for the first drug."""
        standing = State.initial(self.design).standing(self.design.layout)
        return self.design.quantities[name].compute(evidence, standing).value[0, :, 1]

    def predicted(self):
        return self._quantity("p_success", self.now)

    def refitted(self, trials):
        """Completes the trial from each posterior draw, and runs its final analysis."""
        hazards = self.now.posterior("survival").forecast(0, trials, self.rng).law(NUMBER[:6], ARM[:6])[:, NUMBER % 6]
        seen, wins = np.maximum(TODAY - DAY, 0), []
        first = np.maximum(CUT - seen, 0)
        for seed, (early, late) in enumerate(hazards.transpose(2, 0, 1)):
            total = self.rng.exponential(size=len(NUMBER))
            more = np.where(total < early * first, total / early, first + (total - early * first) / late)
            days = np.where(self.days < seen, self.days, seen + more)
            wins.append(self._quantity("p_benefit", self._evidence(days, END, SIMULATED, seed)) >= 0.98)
        return np.mean(wins, 0)
