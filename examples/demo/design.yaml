format: 1
title: Two drugs against usual care
blinding: open
review: none
factors:
  severity: [moderate, severe]
arms:
  - {id: usual_care, control: true}
  - {id: drug_a}
  - {id: drug_b}
endpoints:
  death: {type: binary, better: lower, due_days: 28}
models:
  primary:
    kind: regression
    endpoint: death
    terms: [severity]
    time: {every_days: 50}  # The ratios change, so a trend in mortality must not pass for an effect.
quantities:
  p_best: {kind: best, model: primary}
  p_benefit: {kind: benefit, model: primary}
allocation: {kind: adaptive, weight: "sqrt(p_best)", floor: 0.15}
looks: {count: outcomes, first: 150, every: 150}
max_participants: 1200
rules:
  - {name: inferior, when: "p_benefit < 0.01", then: drop_arm}
  - {name: superior, when: "p_benefit > 0.998", then: stop_trial, verdict: success}
conduct: {planned_days: 400}
