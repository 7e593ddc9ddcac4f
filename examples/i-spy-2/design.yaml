format: 1
title: Neoadjuvant therapy for breast cancer (after I-SPY 2)
blinding: open
review: decisions
factors:
  hr: [neg, pos]
  her2: [neg, pos]
  mp: [mp1, mp2]
populations:
  # The signatures, beside `all`.
  hr_pos: "hr == 'pos'"
  hr_neg: "hr == 'neg'"
  her2_pos: "her2 == 'pos'"
  her2_neg: "her2 == 'neg'"
  mp2: "mp == 'mp2'"
  pp: "hr == 'pos' and her2 == 'pos'"
  pn: "hr == 'pos' and her2 == 'neg'"
  np: "hr == 'neg' and her2 == 'pos'"
  nn: "hr == 'neg' and her2 == 'neg'"
  # The subtypes: hormone receptor and HER2 (positive or negative), and MammaPrint.
  pp1: "hr == 'pos' and her2 == 'pos' and mp == 'mp1'"
  pp2: "hr == 'pos' and her2 == 'pos' and mp == 'mp2'"
  pn1: "hr == 'pos' and her2 == 'neg' and mp == 'mp1'"
  pn2: "hr == 'pos' and her2 == 'neg' and mp == 'mp2'"
  np1: "hr == 'neg' and her2 == 'pos' and mp == 'mp1'"
  np2: "hr == 'neg' and her2 == 'pos' and mp == 'mp2'"
  nn1: "hr == 'neg' and her2 == 'neg' and mp == 'mp1'"
  nn2: "hr == 'neg' and her2 == 'neg' and mp == 'mp2'"
arms:
  - {id: control, control: true}
  - {id: a, max_participants: 120}
  - {id: b, max_participants: 120}
  - {id: c, max_participants: 75, eligible: "her2 == 'neg'"}
  - {id: d, max_participants: 120, enters: {beside: 2}}
endpoints:
  pcr: {type: binary, better: higher, due_days: 168}
  # The log of the tumour's volume over that at baseline.
  mri: {type: continuous, better: lower, visits: {week_3: 21, week_12: 84}}
models:
  primary:
    kind: regression
    endpoint: pcr
    prior: {mean: 0, sd: 2}
    terms:
      - {of: hr, sd: 2}
      - {of: her2, sd: 2}
      - {of: mp, sd: 2}
      - {of: arm, sd: 1}
      - {of: [arm, hr], sd: 1}
      - {of: [arm, her2], sd: 1}
      - {of: [arm, mp], sd: 1}
    time: {every_days: 90, latest_days: 720, order: 2, sd: {inverse_gamma: [1, 0.001]}}
    prevalence: {pp1: 16, pp2: 4, pn1: 23, pn2: 6, np1: 7, np2: 10, nn1: 6, nn2: 28}
    impute:
      using: [mri]
      by: [hr, her2]
      bins: {mri: [-2, -1]}
      # Made-up earlier data: the bin at week 3 (rows) by that at week 12, and the bin at week 12 by no pCR and pCR.
      earlier: {tables: [[[4, 1, 0], [8, 3, 1], [6, 9, 8]], [[2, 2], [3, 1], [4, 0.5]]]}
quantities:
  p_phase_3: {kind: predictive, model: primary, size: {new_trial: 300}, test: proportions, alpha: 0.025}
  p_benefit: {kind: benefit, model: primary}
allocation:
  kind: adaptive
  weight: p_benefit
  by: [pp1, pp2, pn1, pn2, np1, np2, nn1, nn2]
  control_share: "0.5 if open_arms == 2 else 0.2"
looks: {count: calendar, first: 210, every: 30}
max_participants: 800
rules:
  - name: graduates
    when: "p_phase_3 >= 0.85 and arm_n >= 60"
    then: graduate
    verdict: success
    populations: &signatures [all, hr_pos, hr_neg, her2_pos, her2_neg, mp2, pp, pn, np, nn]
  - name: futile
    when: "p_phase_3 < 0.1 and arm_n >= 20"
    then: drop_arm
    verdict: futility
    populations: *signatures
    everywhere: true
    binding: true
