format: 1
title: Nine rare cancers that borrow within clusters, after ROAR
blinding: open
review: decisions
factors:
  cancer: [thyroid, biliary, stromal, low_glioma, high_glioma, germ_cell, intestine, hairy_cell, myeloma]
populations:
  thyroid: "cancer == 'thyroid'"
  biliary: "cancer == 'biliary'"
  stromal: "cancer == 'stromal'"
  low_glioma: "cancer == 'low_glioma'"
  high_glioma: "cancer == 'high_glioma'"
  germ_cell: "cancer == 'germ_cell'"
  intestine: "cancer == 'intestine'"
  hairy_cell: "cancer == 'hairy_cell'"
  myeloma: "cancer == 'myeloma'"
  gliomas: "cancer == 'low_glioma' or cancer == 'high_glioma'"
arms:
  - id: combination
    max_participants:
      thyroid: 25
      biliary: 25
      stromal: 25
      low_glioma: 25
      high_glioma: 25
      germ_cell: 25
      intestine: 25
      hairy_cell: 25
      myeloma: 25
endpoints:
  response: {type: binary, better: higher, due_days: 56}
models:
  primary:
    kind: basket
    endpoint: response
    types: [thyroid, biliary, stromal, low_glioma, high_glioma, germ_cell, intestine, hairy_cell, myeloma]
    borrowing: clusters
    concentration: 2
    reference_rate: 0.1
    mean: {mean: 0, sd: 2}
    sd: {half_normal: 0.5}
quantities:
  p_active: {kind: exceeds, model: primary, value: 0.1}
  p_all_active: {kind: all_exceed, model: primary, value: 0.1}
  p_new_type: {kind: unseen_exceeds, model: primary, value: 0.1}
looks: {count: outcomes, first: 45, every: 30}
max_participants: 225
rules:
  - {name: futile, when: "p_active < 0.3 and outcomes >= 5", at: interim, then: drop_arm, verdict: futility, binding: true}
  - {name: early_success, when: "p_active > 0.95 and outcomes >= 10", at: interim, then: drop_arm, verdict: success}
  - {name: success, when: "p_active > 0.92", at: final, then: declare, verdict: success}
