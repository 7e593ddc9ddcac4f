format: 1
title: A pancreatic cancer platform with two backbones and two lines, after Precision Promise
blinding: open
review: decisions
factors:
  therapy: [first_line, second_line]
  barred: [neither, ga, mff]    # The backbone that the participant has had, or cannot have.
lines: {factor: therapy, previous: barred}
populations:
  first_line: "therapy == 'first_line'"
  second_line: "therapy == 'second_line'"
arms:
  - {id: ga, control: true}
  - {id: mff, control: true}
  - {id: ga_plus_drug, against: ga, max_participants: 100}
  - {id: mff_plus_drug, against: mff, max_participants: 100}
endpoints:
  death: {type: time_to_event, better: lower}
models:
  survival:
    kind: regression
    endpoint: death
    prior: {mean: -6, sd: 2}
    intervals: [180]
    terms:
      - therapy
      - barred
      - {arms: [mff, mff_plus_drug], sd: 0.15}    # The backbones differ little, so each borrows from the other.
      - {of: arm, arms: &drugs [ga_plus_drug, mff_plus_drug], sd: 1}
      - {of: [arm, therapy], arms: *drugs, sd: 0.2}
    time: {every_days: 180, sd: 0.1}
quantities:
  p_benefit: {kind: benefit, model: survival, scale: ratio}
  p_success: {kind: predictive, model: survival, scale: ratio, size: max, above: 0.98}
allocation:
  kind: adaptive
  weight: "p_benefit"
  control_share: 0.3
  burn_in: 50
  by: [first_line, second_line]
looks: {count: calendar, first: 120, every: 60}
max_participants: 520
follow_up_days: 365
rules:
  - {name: graduates, when: "p_success >= 0.35 and arm_n >= 100", then: graduate, more: 75, share: 0.4, at: interim}
  - name: futile
    when: "p_success < 0.2 and arm_n >= 50 and stage == 1"
    everywhere: true
    then: drop_arm
    verdict: futility
    at: interim
  - {name: succeeds, when: "p_benefit >= 0.98 and stage == 2", then: declare, verdict: success, at: final}
