# Five participants a month. The hazards give 70% and 50% deaths within 360 days.
accrual: {per_day: 0.166667}
scenarios:
  no_effect: {truth: {death: {control: 0.00334437, treatment: 0.00334437}}}
  effective: {truth: {death: {control: 0.00334437, treatment: 0.00192541}}}
