format: 1
title: Non-inferiority of a device at 24 months, predicted from early visits
blinding: open
review: decisions
arms:
  - {id: standard, control: true}
  - {id: device}
endpoints:
  success:
    type: binary
    better: higher
    visits: {week_6: 45, month_3: 91, month_6: 182, month_12: 365, month_24: 730}
models:
  primary:
    kind: conjugate
    endpoint: success
    prior: {beta: [1, 1]}
    impute:
      # Made-up earlier data, worth 20 participants: failures and successes at one visit (rows) by those at the next.
      earlier: {tables: [[[4, 2], [1, 13]], [[4, 1], [1, 14]], [[4, 1], [1, 14]], [[4, 1], [1, 14]]]}
quantities:
  p_non_inferior: {kind: benefit, model: primary, margin: -0.15}
  p_now: {kind: predictive, model: primary, margin: -0.15, size: now, above: 0.975}
  p_max: {kind: predictive, model: primary, margin: -0.15, size: max, above: 0.975}
allocation: {kind: blocks}
looks: {count: participants, first: 140, every: 60, after_accrual: [365]}
max_participants: 320
rules:
  - {name: early_claim, when: "not accruing and p_now > 0.99", then: stop_trial, verdict: success, at: interim}
  - {name: enough, when: "p_now > 0.9", then: end_accrual, at: interim}
  - {name: futile, when: "accruing and p_max < 0.05", then: stop_trial, verdict: futility, at: interim}
  - {name: non_inferior, when: "p_non_inferior > 0.975", then: declare, verdict: success, at: final}
