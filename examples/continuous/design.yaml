format: 1
title: Three doses against placebo on a pain score
blinding: double
review: decisions
arms: [{id: placebo, control: true}, {id: low}, {id: middle}, {id: high}]
endpoints:
  pain: {type: continuous, better: lower, due_days: 14}
models:
  primary: {kind: conjugate, endpoint: pain, prior: reference}
quantities:
  p_benefit: {kind: benefit, model: primary}
  p_worthwhile: {kind: benefit, model: primary, margin: 0.5}
allocation: {kind: blocks}
looks: {count: outcomes, first: 200, every: 100}
max_participants: 600
rules:
  - {name: superior, when: "p_benefit > 0.9965", then: stop_trial, verdict: success}
  - {name: futile, when: "p_worthwhile < 0.05", then: drop_arm, verdict: futility}
