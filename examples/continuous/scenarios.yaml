accrual: {per_day: 2, ramp_up_days: 60}
endpoints:
  pain: {sd: 2, delay_days: 3, dropout: 0.05}
scenarios:
  no_effect: {truth: {pain: {placebo: 5, low: 5, middle: 5, high: 5}}}
  dose_response: {truth: {pain: {placebo: 5, low: 4.8, middle: 4.5, high: 4.2}}}
partial_nulls: dose_response
