format: 1
title: One drug in four tumour types that borrow from each other, after Berry et al. (2013)
blinding: open
review: decisions
factors:
  tumour: [lung, colon, biliary, thyroid]
populations:
  lung: "tumour == 'lung'"
  colon: "tumour == 'colon'"
  biliary: "tumour == 'biliary'"
  thyroid: "tumour == 'thyroid'"
arms: [{id: drug}]
endpoints:
  response: {type: binary, better: higher, due_days: 56}
models:
  primary:
    kind: basket
    endpoint: response
    types: [lung, colon, biliary, thyroid]
    borrowing: hierarchical
    reference_rate: 0.3
    mean: {mean: -1.34, sd: 10}
    sd: {half_normal: 1}
quantities:
  p_active: {kind: exceeds, model: primary, value: 0.1}
  p_midpoint: {kind: exceeds, model: primary, value: 0.2}
  p_all_active: {kind: all_exceed, model: primary, value: 0.1}
  p_new_type: {kind: unseen_exceeds, model: primary, value: 0.1}
looks: {count: outcomes, first: 40, every: 20}
max_participants: 140
rules:
  - {name: futile, when: "p_midpoint < 0.05 and outcomes >= 10", at: interim, then: drop_arm, verdict: futility, binding: true}
  - {name: early_success, when: "p_active > 0.95 and p_midpoint > 0.9 and outcomes >= 10", at: interim, then: drop_arm, verdict: success}
  - {name: success, when: "p_active > 0.95", at: final, then: declare, verdict: success}
