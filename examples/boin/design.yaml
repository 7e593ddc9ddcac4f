format: 1
title: Escalation by the Bayesian optimal interval design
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
allocation: {kind: boin, start: 10mg, cohort: 3, target: 0.3}
max_participants: 30
