format: 1
title: A binary outcome, with futility by predictive probability
blinding: open
review: decisions
arms:
  - {id: control, control: true}
  - {id: treatment}
endpoints:
  response: {type: binary, better: higher}
models:
  primary: {kind: conjugate, endpoint: response, prior: {beta: [1, 1]}}
quantities:
  p_benefit: {kind: benefit, model: primary}
  p_success: {kind: predictive, model: primary, size: max, above: 0.975}
allocation: {kind: blocks, sizes: [2]}
looks: {count: outcomes, at: [50, 100]}
max_participants: 150
rules:
  - {name: futile, when: "p_success < 0.25", then: stop_trial, verdict: futility, at: interim}
  - {name: superior, when: "p_benefit > 0.975", then: declare, verdict: success, at: final}
