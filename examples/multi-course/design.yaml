format: 1
title: Four strategies of two courses, after Thall, Sung and Estey
blinding: open
review: decisions
factors:
  prognosis: [good, poor]
populations:
  good: "prognosis == 'good'"
  poor: "prognosis == 'poor'"
arms: [{id: A_then_B}, {id: A_then_C}, {id: B_then_A}, {id: C_then_A}]
endpoints:
  course: {type: staged, better: higher, stages: 2, due_days: 70, levels: [failure, response, death], scores: [0, 1, -1]}
models:
  courses:
    kind: multi_stage
    endpoint: course
    strategies: {A_then_B: [A, B], A_then_C: [A, C], B_then_A: [B, A], C_then_A: [C, A]}
    covariates: [prognosis]
    utility: response - 1.2 * death ** 1.2
quantities:
  utility: {kind: mean, model: courses}
  p_beaten: {kind: beaten, model: courses}
allocation: {kind: blocks, strata: [prognosis]}
looks: {count: participants, at: [48]}
max_participants: 96
rules:
  - {name: beaten, when: p_beaten > 0.95, then: drop_arm, verdict: inferiority, populations: [good, poor], at: interim}
  - {name: best, when: utility == highest(utility), then: declare, verdict: selected, populations: [good, poor], at: final}
