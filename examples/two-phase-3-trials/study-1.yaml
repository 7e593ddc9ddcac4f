format: 1
title: The first of two phase 3 trials, after Ruberg
blinding: double
review: decisions
arms: [{id: placebo, control: true}, {id: low_dose}, {id: high_dose}]
endpoints:
  response: {type: binary, better: higher, due_days: 364}
models:
  primary:
    kind: conjugate
    endpoint: response
    prior: {weight: 0.4, borrow: {beta: [2.34, 3.66]}}  # A competitor's 39%, worth 6 participants.
    arm_priors:
      placebo: {weight: 0.4, borrow: {beta: [24.9, 58.1]}}  # 30%, worth 83.
quantities:
  p_benefit: {kind: benefit, model: primary}
allocation: {kind: blocks}
max_participants: 1128
rules:
  - {name: effective, when: "p_benefit > 0.975", then: declare, verdict: success, at: final}
