# Hazards are for a day: 0.00007 is 2.5% a year.
accrual: {per_day: 4, ramp_up_days: 730}
scenarios:
  no_effect: {truth: {infarction: {aspirin: 0.00007, both: 0.00007}}}
  as_predicted: {truth: {infarction: {aspirin: 0.00007, both: 0.000051}}}
