accrual: {per_day: 0.5}
scenarios:
  from_the_priors: {truth: {success: {A: {beta: [1, 1]}, B: {beta: [1, 1]}}}}
  b_is_better: {truth: {success: {A: 0.3, B: 0.5}}}
