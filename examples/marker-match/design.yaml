format: 1
title: Each alteration gets its own drug, with no comparator, after NCI-MATCH
blinding: open
review: decisions
factors:
  alteration: [braf, her2, pik3ca, fgfr]
arms:
  - {id: braf_drug, eligible: "alteration == 'braf'", max_participants: 31}
  - {id: her2_drug, eligible: "alteration == 'her2'", max_participants: 31}
  - {id: pik3ca_drug, eligible: "alteration == 'pik3ca'", max_participants: 31}
  - {id: fgfr_drug, eligible: "alteration == 'fgfr'", max_participants: 31}
endpoints:
  response: {type: binary, better: higher, due_days: 56}
models:
  primary: {kind: conjugate, endpoint: response, prior: {beta: [0.5, 0.5]}}
quantities:
  p_active: {kind: exceeds, model: primary, value: 0.05}
looks: {count: outcomes, first: 30, every: 15}
max_participants: 124
rules:
  # With 31 outcomes, this takes five responses.
  - {name: promising, when: "p_active > 0.975 and (outcomes >= 31 or final)", then: declare, verdict: success}
  - {name: hopeless, when: "events + 31 - outcomes < 5", then: drop_arm, verdict: futility, binding: true}
