"""Prints studies.csv: five simulated trials of a statin, in which aspirin was taken by choice and not randomized."""

import numpy as np

SIZES = (9000, 4200, 900, 400, 150)
ARMS = {"placebo": 0.1, "aspirin": 0.4, "pravastatin": 0.1, "both": 0.4}
RATIOS = {"placebo": 1.0, "aspirin": 0.9, "pravastatin": 0.92, "both": 0.68}
STRATA = {"under_65": (0.65, 1.0), "over_65": (0.35, 1.4)}
HAZARDS = (0.034, 0.026, 0.024, 0.023, 0.023)

rng = np.random.default_rng(2004)
print("study,arm,stratum,year,events,exposure")
for number, size in enumerate(SIZES, 1):
    own, years = np.exp(rng.normal(0, 0.2)), 5 if size > 1000 else 3
    for arm, share in ARMS.items():
        for stratum, (part, ratio) in STRATA.items():
            at_risk = round(size * share * part)
            for year, hazard in enumerate(HAZARDS[:years], 1):
                times = rng.exponential(1 / (hazard * own * ratio * RATIOS[arm]), at_risk)
                at_risk -= (events := int((times < 1).sum()))
                print(f"trial_{number},{arm},{stratum},{year},{events},{np.minimum(times, 1).sum():.2f}")
