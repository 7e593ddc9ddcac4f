format: 1
title: 'Single arm: 1/10, 5/29'
blinding: open
review: decisions
arms:
- {id: treatment}
endpoints:
  response: {type: binary, better: higher, due_days: 56.0}
models:
  rate: {kind: conjugate, endpoint: response}
quantities:
  p_active: {kind: exceeds, model: rate, value: 0.1}
allocation:
  kind: stages
  first: 10
  totals: [29]
max_participants: 37
rules:
- {name: too few responses at stage 1, when: completed_stage == 1 and events <= 1, then: stop_trial, verdict: futility, binding: true}
- {name: too few responses at stage 2, when: completed_stage == 2 and events <= 5, then: stop_trial, verdict: futility, binding: true}
- {name: active, when: completed_stage == 2 and events > 5, then: stop_trial, verdict: success}
