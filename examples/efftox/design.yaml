format: 1
title: Dose finding by the trade-off between efficacy and toxicity
blinding: open
review: all
arms:
  - {id: level_1, dose: 1}
  - {id: level_2, dose: 2}
  - {id: level_3, dose: 4}
  - {id: level_4, dose: 6.6}
  - {id: level_5, dose: 10}
endpoints:
  toxicity: {type: binary, better: lower, due_days: 42}
  response: {type: binary, better: higher, due_days: 42}
models:
  joint:
    kind: efftox
    endpoint: toxicity
    efficacy: response
    prior:
      toxicity_intercept: {mean: -7.9593, sd: 3.5487}
      toxicity_slope: {mean: 1.5482, sd: 3.5018}
      efficacy_intercept: {mean: 0.7367, sd: 2.5423}
      efficacy_slope: {mean: 3.4181, sd: 2.4406}
      efficacy_curvature: {mean: 0, sd: 0.2}
      association: {mean: 0, sd: 1}
quantities:
  p_toxic: {kind: exceeds, model: joint, value: 0.3}
  p_effective: {kind: efficacy, model: joint, above: 0.5}
  desirability:
    kind: desirability
    model: joint
    contour: [{efficacy: 0.5, toxicity: 0}, {efficacy: 0.7, toxicity: 0.25}, {efficacy: 1, toxicity: 0.65}]
allocation:
  kind: best_dose
  score: desirability
  active: p_effective > 0.1
  start: level_1
  cohort: 3
  target: 0.3
  safety: {skipping: over_tried, overdose: p_toxic >= 0.9}
max_participants: 39
