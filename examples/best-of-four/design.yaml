format: 1
title: The best of four treatments
blinding: open
review: none
arms: [{id: A}, {id: B}, {id: C}, {id: D}]
endpoints:
  failure: {type: binary, better: lower}
models:
  primary: {kind: conjugate, endpoint: failure, prior: {beta: [1, 1]}, time: ignored}
quantities:
  p_best: {kind: best, model: primary}
allocation: {kind: adaptive, weight: "sqrt(p_best)", floor: 0.1}
looks: {count: outcomes, first: 200, every: 100}
max_participants: 2000
rules:
  - {name: inferior, when: "p_best < 0.01", then: drop_arm, verdict: inferiority}
  - {name: superior, when: "p_best > 0.99", then: stop_trial, verdict: success}
