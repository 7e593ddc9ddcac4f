format: 1
title: ECMO in severe respiratory distress, after EOLIA
blinding: open
review: decisions
arms: [{id: conventional, control: true}, {id: ecmo}]
endpoints:
  death: {type: binary, better: lower, due_days: 60}
models:
  primary: {kind: risk_ratio, endpoint: death, effect_priors: {ecmo: {mean: 0, sd: 10}}}
quantities:
  p_benefit: {kind: benefit, model: primary}
  p_two_points: {kind: benefit, model: primary, margin: 0.02}
allocation: {kind: blocks}
max_participants: 249
rules:
  - {name: effective, when: "p_benefit > 0.975", then: stop_trial, verdict: success, at: final}
sensitivity:
  priors:  # On the log risk ratio: log(0.67) is -0.4005, and log(0.78) is -0.2485.
    strongly enthusiastic: {effect_priors: {ecmo: {mean: -0.4005, sd: 0.25}}}
    moderately enthusiastic: {effect_priors: {ecmo: {mean: -0.2485, sd: 0.15}}}
    sceptical: {effect_priors: {ecmo: {mean: 0, sd: 0.24}}}
    strongly sceptical: {effect_priors: {ecmo: {mean: 0, sd: 0.15}}}
  tipping: []
  margins: [0, 0.02, 0.04, 0.06, 0.08, 0.1, 0.2]
  costs: {false_go: 9, false_no_go: 1}
