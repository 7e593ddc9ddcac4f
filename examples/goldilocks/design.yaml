format: 1
title: A Goldilocks trial of survival, with a log-rank test
blinding: open
review: decisions
arms:
  - {id: control, control: true}
  - {id: treatment}
endpoints:
  death: {type: time_to_event, better: lower, due_days: 360}
models:
  primary: {kind: conjugate, endpoint: death, prior: {gamma: [0.1, 3]}}
quantities:
  p_value: {kind: p_value, model: primary, test: log_rank}
  p_now: {kind: predictive, model: primary, size: now, test: log_rank, alpha: 0.025, either_way: true, draws: 100}
  p_max: {kind: predictive, model: primary, size: max, test: log_rank, alpha: 0.025, either_way: true, draws: 100}
allocation: {kind: blocks, sizes: [2]}
looks: {count: participants, first: 100, every: 25}
max_participants: 300
rules:
  - {name: enough, when: "look > 1 and p_now > 0.9", then: end_accrual, at: interim}
  - {name: futile, when: "accruing and p_max < 0.1", then: stop_trial, verdict: futility, at: interim}
  - {name: superior, when: "p_value < 0.025", then: declare, verdict: success, at: final}
  - {name: harmful, when: "p_value > 0.975", then: declare, verdict: harm, at: final}
