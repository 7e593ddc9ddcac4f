format: 1
title: A combination against its better-known component, with a prior from simulated trials, after Pravigard
blinding: double
review: decisions
arms: [{id: aspirin, control: true}, {id: both}]
endpoints:
  infarction: {type: time_to_event, better: lower, due_days: 1826}
models:
  primary:
    kind: regression
    endpoint: infarction
    prior: {mean: -9.5, sd: 1}  # The log hazard for a day.
    intervals: [365, 730, 1096, 1461]
    effect_priors:
      both:  # equipoise meta survival studies.csv --control aspirin --components 1 --weight 0.8
        weight: 0.8
        borrow: {mean: -0.3076, sd: 0.1893}
quantities:
  p_benefit: {kind: benefit, model: primary, scale: ratio}
allocation: {kind: blocks}
looks: {count: calendar, at: [90, 180, 365, 730, 1460]}
max_participants: 2400
rules:
  - {name: early, when: "p_benefit > 0.999", then: stop_trial, verdict: success, at: interim}
  - {name: effective, when: "p_benefit > 0.985", then: stop_trial, verdict: success, at: final}
sensitivity:
  priors:
    vague: {weight: 0}
    sceptical: {effect_priors: {both: {mean: 0, sd: 0.15}}}
  tipping: [weight]
  scale: ratio
  margins: [0, 0.1, 0.2]
