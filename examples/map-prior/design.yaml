format: 1
title: A small control arm with a robust meta-analytic-predictive prior
blinding: double
review: decisions
arms: [{id: placebo, control: true}, {id: drug, ratio: 4}]
endpoints:
  response: {type: binary, better: higher, due_days: 42}
models:
  primary:
    kind: conjugate
    endpoint: response
    prior: {beta: [0.5, 1]}
    arm_priors:
      placebo:  # equipoise prior map studies.csv --mean 0 --weight 0.8
        weight: 0.8
        borrow:
          mixture:
            - {weight: 0.492476, beta: [12.7203, 38.5323]}
            - {weight: 0.336169, beta: [4.00052, 10.9182]}
            - {weight: 0.140911, beta: [64.3245, 195.634]}
            - {weight: 0.030444, beta: [1.67344, 3.0221]}
quantities:
  p_benefit: {kind: benefit, model: primary}
allocation: {kind: blocks, sizes: [5]}
max_participants: 30
rules:
  - {name: effective, when: "p_benefit > 0.95", then: stop_trial, verdict: success, at: final}
sensitivity:
  priors:
    no borrowing: {weight: 0}
    half: {weight: 0.5}
    full borrowing: {weight: 1}
  margins: [0, 0.1, 0.2, 0.3]
