accrual: {per_day: 0.3, ramp_up_days: 730}
endpoints:
  # Failures come early, so the hazard falls with time.
  failure: {shape: 0.5, dropout: 0.05}
scenarios:
  # 30% are free of failure at 270 days, and then 50% after ablation.
  no_effect: {truth: {failure: {drugs: {median_days: 89.5}, ablation: {same_as: drugs}}}}
  effective: {truth: {failure: {drugs: {median_days: 89.5}, ablation: {median_days: 270}}}}
