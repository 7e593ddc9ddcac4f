# 1.3% of those on placebo fall ill in a year.
accrual: {per_day: 500}
scenarios:
  efficacy_30: {truth: {covid: {placebo: 0.0000360, vaccine: 0.0000252}}}
  efficacy_50: {truth: {covid: {placebo: 0.0000360, vaccine: 0.0000180}}}
  efficacy_60: {truth: {covid: {placebo: 0.0000360, vaccine: 0.0000144}}}
  efficacy_70: {truth: {covid: {placebo: 0.0000360, vaccine: 0.0000108}}}
  outbreak: {accrual: {per_day: 0.2}, truth: {covid: {placebo: 0.008, vaccine: 0.004}}}
