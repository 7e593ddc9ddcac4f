format: 1
title: Vaccine efficacy, driven by cases (after BNT162b2)
blinding: double
review: decisions
arms:
  - {id: placebo, control: true}
  - {id: vaccine}
endpoints:
  # Cases and surveillance time count from 7 days after the second dose, which is given on day 21.
  covid: {type: time_to_event, better: lower, from_day: 28}
models:
  # These two priors put Beta(0.700102, 1) on the vaccine's share of the cases.
  primary: {kind: conjugate, endpoint: covid, arm_priors: {vaccine: {gamma: [0.700102, 0]}, placebo: {gamma: [1, 0]}}}
quantities:
  p_efficacy: {kind: benefit, model: primary, scale: ratio, margin: 0.3}
  p_success: {kind: predictive, model: primary, scale: ratio, margin: 0.3, size: {events: 164}, above: 0.986}
allocation: {kind: fixed}
looks: {count: events, at: [32, 62, 92, 120], final: 164}
max_participants: 44000
rules:
  - {name: early_efficacy, when: "p_efficacy > 0.995", then: stop_trial, verdict: success, at: interim}
  - {name: futile, when: "look <= 3 and p_success < 0.05", then: stop_trial, verdict: futility, at: interim}
  - {name: efficacy, when: "p_efficacy > 0.986", then: declare, verdict: success, at: final}
