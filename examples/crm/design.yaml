format: 1
title: Escalation by the continual reassessment method
blinding: open
review: all
arms:
  - {id: 10mg, dose: 10}
  - {id: 20mg, dose: 20}
  - {id: 40mg, dose: 40}
  - {id: 80mg, dose: 80}
  - {id: 160mg, dose: 160}
endpoints:
  toxicity: {type: binary, better: lower, due_days: 28}
  dose_received: {type: dose_received, doses: [10, 20, 40, 80, 160]}
models:
  curve: {kind: crm, endpoint: toxicity, skeleton: [0.05, 0.15, 0.25, 0.40, 0.60]}
quantities:
  rate: {kind: mean, model: curve}
  p_excessive: {kind: exceeds, model: curve, value: 0.35}
allocation:
  kind: closest_dose
  estimate: rate
  start: 10mg
  cohort: 3
  target: 0.25
  safety: {overdose: "p_excessive > 0.5 and arm != '10mg'"}
max_participants: 30
