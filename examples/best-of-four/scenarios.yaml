accrual: {per_day: 5}
scenarios:
  no_difference: {truth: {failure: {A: 0.25, B: 0.25, C: 0.25, D: 0.25}}}
  d_is_best: {truth: {failure: {A: 0.25, B: 0.25, C: 0.30, D: 0.18}}}
