# One participant a day and a window of 100 days: each look has exactly 100 outcomes still pending.
accrual: {per_day: 1, spacing: even}
scenarios:
  no_difference: {truth: {failure: {A: 0.25, B: 0.25, C: 0.25}}}
  c_is_better: {truth: {failure: {A: 0.25, B: 0.25, C: 0.18}}}
