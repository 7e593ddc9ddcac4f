format: 1
title: Five drugs in turn, each added to the standard of care if it wins, after PREVAIL II
blinding: open
review: decisions
arms:
  - {id: standard, control: true}
  - {id: drug_1, offered_to: 200}
  - {id: drug_2, offered_to: 200, enters: {after: drug_1}}
  - {id: drug_3, offered_to: 200, enters: {after: drug_2}}
  - {id: drug_4, offered_to: 200, enters: {after: drug_3}}
  - {id: drug_5, offered_to: 200, enters: {after: drug_4}}
endpoints:
  death: {type: binary, better: lower}
models:
  primary: {kind: conjugate, endpoint: death, prior: {beta: [1, 1]}, time: ignored}
quantities:
  p_benefit: {kind: benefit, model: primary}
allocation: {kind: blocks, sizes: [2]}
looks:
  count: outcomes
  at: [12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40, 80, 120, 160, 200]
  restart: true
max_participants: 1000
rules:
  - {name: early win, when: "p_benefit >= 0.999", then: make_control, verdict: success, at: interim}
  - {name: win, when: "p_benefit >= 0.975", then: make_control, verdict: success, at: final}
