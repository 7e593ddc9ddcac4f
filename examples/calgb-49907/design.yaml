format: 1
title: Non-inferiority of capecitabine (after CALGB 49907)
blinding: open
review: decisions
arms:
  - {id: standard, control: true}
  - {id: capecitabine}
endpoints:
  relapse: {type: time_to_event, better: lower}
models:
  primary: {kind: conjugate, endpoint: relapse, prior: reference}
quantities:
  # A hazard ratio of 1.2429 takes five-year relapse-free survival from 60% to 53%.
  p_non_inferior: {kind: benefit, model: primary, scale: ratio, margin: -0.2429}
  p_conclusive:
    {kind: predictive, model: primary, scale: ratio, margin: -0.2429, size: now, above: 0.95, either_way: true}
allocation: {kind: blocks}
looks: {count: participants, at: [600, 900, 1200, 1500]}
max_participants: 1800
follow_up_days: 1461
rules:
  - {name: enough, when: "p_conclusive >= 0.8", then: end_accrual, at: interim}
  - {name: non_inferior, when: "p_non_inferior > 0.95", then: declare, verdict: success, at: final}
  - {name: inferior, when: "p_non_inferior < 0.05", then: declare, verdict: inferiority, at: final}
