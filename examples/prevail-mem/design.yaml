format: 1
title: Five drugs in turn, with a control that borrows from earlier comparisons, after Kaizer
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
  primary: {kind: mem, endpoint: death, inclusion: 0.1, empirical_bayes: true, burn_in: 60, time: ignored}
quantities:
  p_benefit: {kind: benefit, model: primary}
  balance: {kind: information_balance, model: primary, participants: 200, burn_in: 60}
allocation: {kind: adaptive_blocks, weight: balance, sizes: [40, 20, 28]}
looks: {count: outcomes, at: [40, 60, 88, 116, 144, 172, 200], restart: true}
max_participants: 1000
rules:
  - {name: early win, when: "p_benefit >= 0.999", then: make_control, verdict: success, at: interim}
  - {name: win 1, arms: [drug_1], when: "p_benefit >= 0.975", then: make_control, verdict: success, at: final}
  - {name: win 2, arms: [drug_2], when: "p_benefit >= 0.97125", then: make_control, verdict: success, at: final}
  - {name: win 3, arms: [drug_3], when: "p_benefit >= 0.96625", then: make_control, verdict: success, at: final}
  - {name: win 4, arms: [drug_4], when: "p_benefit >= 0.95875", then: make_control, verdict: success, at: final}
  - {name: win 5, arms: [drug_5], when: "p_benefit >= 0.9575", then: make_control, verdict: success, at: final}
