format: 1
title: Catheter ablation against drugs (after ThermoCool AF)
blinding: open
review: decisions
arms:
  - {id: drugs, control: true, ratio: 4}
  - {id: ablation, ratio: 7}
endpoints:
  failure: {type: time_to_event, better: lower, due_days: 270}
models:
  primary: {kind: incidence, endpoint: failure, at_day: 270, intervals: [15, 60], hazard_prior: [1, 30]}
quantities:
  p_benefit: {kind: benefit, model: primary}
  p_now: {kind: predictive, model: primary, size: now, above: 0.98}
  p_max: {kind: predictive, model: primary, size: max, above: 0.98}
allocation: {kind: blocks, sizes: [11], strata: [site]}
looks: {count: participants, at: [150, 175, 200], after_accrual: [135]}
max_participants: 230
rules:
  - {name: early_claim, when: "not accruing and p_now >= 0.99", then: stop_trial, verdict: success, at: interim}
  - {name: enough, when: "p_now >= (0.9 if look == 1 else 0.8)", then: end_accrual, at: interim}
  - {name: futile, when: "p_now < 0.01 and p_max < 0.01", then: stop_trial, verdict: futility, at: interim}
  - {name: superior, when: "p_benefit >= 0.98", then: declare, verdict: success, at: final}
