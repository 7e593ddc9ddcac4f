format: 1
title: Four treatments in five marker groups, after BATTLE
blinding: open
review: none
factors:
  group: [egfr, kras, vegf, rxr, no_marker]
populations:
  egfr: "group == 'egfr'"
  kras: "group == 'kras'"
  vegf: "group == 'vegf'"
  rxr: "group == 'rxr'"
  no_marker: "group == 'no_marker'"
arms: [{id: erlotinib}, {id: sorafenib}, {id: vandetanib}, {id: bexarotene}]
endpoints:
  disease_control: {type: binary, better: higher, due_days: 56}
models:
  primary:
    kind: basket
    endpoint: disease_control
    types: [egfr, kras, vegf, rxr, no_marker]
    borrowing: hierarchical
    link: probit
    mean: {mean: 0, sd: 1}
    sd: 1
    time: ignored
quantities:
  rate: {kind: mean, model: primary}
  p_target: {kind: exceeds, model: primary, value: 0.5}
  p_effective: {kind: exceeds, model: primary, value: 0.3}
allocation: {kind: adaptive, weight: "max(rate, 0.1)", by: [egfr, kras, vegf, rxr, no_marker], burn_in: 90}
looks: {count: outcomes, first: 70, every: 10}
max_participants: 200
rules:
  - {name: suspend, when: "p_target <= 0.1", at: interim, then: pause_arm}
  - {name: reopen, when: "p_target > 0.1", at: interim, then: resume_arm}
  - {name: effective, when: "p_effective >= 0.8", at: final, then: declare, verdict: success}
