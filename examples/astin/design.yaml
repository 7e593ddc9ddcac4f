format: 1
title: Fifteen doses in acute stroke, after ASTIN
blinding: double
review: decisions
arms:
  - {id: placebo, control: true, dose: 0, ratio: 4}
  - {id: 10mg, dose: 10}
  - {id: 16mg, dose: 16}
  - {id: 22mg, dose: 22}
  - {id: 27mg, dose: 27}
  - {id: 33mg, dose: 33}
  - {id: 38mg, dose: 38}
  - {id: 45mg, dose: 45}
  - {id: 52mg, dose: 52}
  - {id: 59mg, dose: 59}
  - {id: 67mg, dose: 67}
  - {id: 76mg, dose: 76}
  - {id: 84mg, dose: 84}
  - {id: 96mg, dose: 96}
  - {id: 108mg, dose: 108}
  - {id: 120mg, dose: 120}
endpoints:
  recovery: {type: continuous, better: higher, due_days: 90, visits: {week_1: 7, week_4: 28, day_90: 90}}
models:
  curve:
    kind: regression
    endpoint: recovery
    prior: {mean: 17, sd: 10, residual_sd: 12}
    terms:
      - walk: 2
        sd: {half_normal: 1}
        doses: {placebo: 0, 10mg: 10, 16mg: 16, 22mg: 22, 27mg: 27, 33mg: 33, 38mg: 38, 45mg: 45,
                52mg: 52, 59mg: 59, 67mg: 67, 76mg: 76, 84mg: 84, 96mg: 96, 108mg: 108, 120mg: 120}
    time: ignored
    impute: {borrow: 20}
quantities:
  p_enough: {kind: target_dose, model: curve, share: 0.95, or_above: true}
  p_gain_1: {kind: target_gain, model: curve, share: 0.95, above: 1}
  p_gain_2: {kind: target_gain, model: curve, share: 0.95, above: 2}
  about_gain: {kind: variance_reduction, model: curve, share: 0.95}
  about_dose: {kind: variance_reduction, model: curve, share: 0.95, of: dose}
allocation:    # First learn whether the drug works, and then at which dose.
  kind: adaptive
  weight: (about_dose if p_gain_2 > 0.9 else about_gain) ** 2
  control_floor: 0.2
looks: {count: outcomes, first: 50, every: 50}
max_participants: 1300
rules:
  - {name: futile, when: look >= 10 and p_gain_1 < 0.3, then: stop_trial, verdict: futility}
  # It names the ED95's lower quartile, since a walk's draws go on rising over a plateau and put its median too high.
  # Before the end, the curve must have levelled off, and the ED95's 80% interval must be down to two doses.
  - name: effective
    when: >-
      look >= 5 and p_gain_2 > 0.9
      and (final or (any(dose == 108 and p_enough > 0.95) and sum(1 if 0.1 < p_enough < 0.9 else 0) <= 1))
      and dose == lowest(dose if p_enough >= 0.25 else 120)
    then: stop_trial
    verdict: success
