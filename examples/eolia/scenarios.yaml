accrual: {per_day: 0.15}
scenarios:
  no_effect: {truth: {death: {conventional: 0.46, ecmo: 0.46}}}
  as_observed: {truth: {death: {conventional: 0.46, ecmo: 0.35}}}
  twenty_points: {truth: {death: {conventional: 0.6, ecmo: 0.4}}}
