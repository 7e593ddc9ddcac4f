format: 1
title: A seamless glioblastoma platform, after GBM AGILE
blinding: open
review: decisions
factors:
  disease: [methylated, unmethylated, recurrent]
populations:
  methylated: "disease == 'methylated'"
  unmethylated: "disease == 'unmethylated'"
  recurrent: "disease == 'recurrent'"
  newly_diagnosed: "disease != 'recurrent'"
arms:
  - {id: standard, control: true}
  - {id: first_drug, max_participants: 150}
  - {id: second_drug, max_participants: 150, enters: {day: 180}}
endpoints:
  death: {type: time_to_event, better: lower}
models:
  survival:
    kind: regression
    endpoint: death
    prior: {mean: -6.4, sd: 2}
    intervals: [365]
    terms: [disease, {of: [arm, disease], sd: 0.2}]
    time: {every_days: 180, sd: 0.1}
quantities:
  p_strong: {kind: benefit, model: survival, scale: ratio, margin: 0.3}
  p_benefit: {kind: benefit, model: survival, scale: ratio}
  p_success: {kind: predictive, model: survival, scale: ratio, size: max, above: 0.98}
allocation:
  kind: adaptive
  weight: "p_strong + 0.01"
  control_share: 0.2
  burn_in: 50
  by: [methylated, unmethylated, recurrent]
looks: {count: calendar, first: 120, every: 60}
max_participants: 600
follow_up_days: 365
rules:
  - {name: graduates, when: "p_success >= 0.8 and arm_n >= 100", then: graduate, more: 50, share: 0.4, at: interim}
  - name: futile
    when: "p_success < 0.25 and arm_n >= 50 and stage == 1"
    everywhere: true
    then: drop_arm
    verdict: futility
    at: interim
  - {name: succeeds, when: "p_benefit >= 0.98 and stage == 2", then: declare, verdict: success, at: final}
