accrual: {per_day: 0.2}
scenarios:
  all_too_toxic: {truth: {toxicity: {10mg: 0.55, 20mg: 0.65, 40mg: 0.75, 80mg: 0.85, 160mg: 0.90}}}
  third_is_right: {truth: {toxicity: {10mg: 0.04, 20mg: 0.12, 40mg: 0.25, 80mg: 0.42, 160mg: 0.60}}}
