format: 1
title: The second of two phase 3 trials, which borrows from the first, after Ruberg
blinding: double
review: decisions
arms: [{id: placebo, control: true}, {id: low_dose}, {id: high_dose}]
endpoints:
  response: {type: binary, better: higher, due_days: 364}
models:
  primary:
    kind: conjugate
    endpoint: response
    arm_priors:  # Each is the posterior of study-1.yaml after study-1.csv, with a weight of 0.9.
      placebo:
        weight: 0.9
        borrow: {mixture: [{weight: 0.827693, beta: [135.9, 326.1]}, {weight: 0.172307, beta: [112, 269]}]}
      low_dose:
        weight: 0.9
        borrow: {mixture: [{weight: 0.565441, beta: [135.34, 248.66]}, {weight: 0.434559, beta: [134, 246]}]}
      high_dose:
        weight: 0.9
        borrow: {mixture: [{weight: 0.565455, beta: [120.34, 256.66]}, {weight: 0.434545, beta: [119, 254]}]}
quantities:
  p_benefit: {kind: benefit, model: primary}
allocation: {kind: blocks}
max_participants: 1124
rules:
  - {name: effective, when: "p_benefit > 0.975", then: declare, verdict: success, at: final}
sensitivity:
  priors:
    second trial alone: {weight: 0}
    even odds: {weight: 0.5}
    half the information: {power: 0.5}
  margins: [0, 0.025, 0.05, 0.1]
