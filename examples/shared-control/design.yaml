format: 1
title: Two treatments against a control that a winner replaces
blinding: open
review: decisions
arms: [{id: A, control: true}, {id: B}, {id: C}]
endpoints:
  failure: {type: binary, better: lower, due_days: 100}
models:
  primary: {kind: conjugate, endpoint: failure, prior: {beta: [1, 1]}, time: ignored}
quantities:
  p_best: {kind: best, model: primary}
  p_better: {kind: benefit, model: primary}
  p_equivalent: {kind: equivalence, model: primary, margin: 0.05}
  p_worthwhile: {kind: benefit, model: primary, margin: 0.05}
allocation:
  kind: adaptive
  weight: sqrt(p_best)
  control_share: 0.5 if open_arms == 2 else 0.4
looks: {count: outcomes, first: 300, every: 150}
max_participants: 1500
rules:
  - {name: inferior, when: "p_better < 0.01", then: drop_arm, verdict: inferiority}
  - {name: superior, when: "p_better > 0.99", then: make_control, verdict: success}
  - {name: equivalent, when: "p_equivalent > 0.9 and control == 'A'", then: drop_arm, verdict: equivalence}
  - {name: futile, when: "p_worthwhile < 0.1 and control == 'A'", then: drop_arm, verdict: futility, binding: true}
