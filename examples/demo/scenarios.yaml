accrual: {per_day: 3}
sites: 3
factors:
  severity: {moderate: 0.7, severe: 0.3}
scenarios:
  no_effect: {truth: {death: {usual_care: 0.30, drug_a: 0.30, drug_b: 0.30}}}
  drug_b_wins: {truth: {death: {usual_care: 0.30, drug_a: 0.28, drug_b: 0.18}}}
