format: 1
title: Seamless phase 2/3 in type 2 diabetes, after AWARD-5
blinding: double
review: decisions
arms:
  - {id: placebo, control: true, dose: 0}
  - {id: sitagliptin}
  - {id: 0.25mg, dose: 0.25}
  - {id: 0.5mg, dose: 0.5}
  - {id: 0.75mg, dose: 0.75}
  - {id: 1mg, dose: 1}
  - {id: 1.5mg, dose: 1.5}
  - {id: 2mg, dose: 2}
  - {id: 3mg, dose: 3}
endpoints:    # Changes from baseline.
  hba1c: {type: continuous, better: lower, due_days: 364, visits: {week_4: 28, week_12: 84, week_52: 364}}
  weight: &half_year {type: continuous, better: lower, due_days: 182, visits: {week_4: 28, week_26: 182}}
  pulse: *half_year
  diastolic: *half_year
models:
  hba1c:
    kind: regression
    endpoint: hba1c
    prior: {mean: 0, sd: 1, residual_sd: 1}
    terms:
      - doses: &doses {placebo: 0, 0.25mg: 0.25, 0.5mg: 0.5, 0.75mg: 0.75, 1mg: 1, 1.5mg: 1.5, 2mg: 2, 3mg: 3}
    time: ignored
    impute:
      borrow: 50
      earlier: {participants: 100, means: [-0.4, -0.72, -0.8], sds: [0.55, 0.9, 1], correlations: [0.9, 0.9]}
  weight:
    kind: regression
    endpoint: weight
    prior: {mean: 0, sd: 3, residual_sd: 3}
    terms: [{doses: *doses}]
    time: ignored
    impute: {borrow: 50, earlier: {participants: 100, means: [-1, -2], sds: [1.7, 3], correlations: [0.85]}}
  pulse:
    kind: regression
    endpoint: pulse
    prior: {mean: 0, sd: 5, residual_sd: 7}
    terms: [{doses: *doses, sd: {half_normal: 2}}]
    time: ignored
    impute: {borrow: 50, earlier: {participants: 100, means: [2, 2], sds: [6, 7], correlations: [0.85]}}
  diastolic:
    kind: regression
    endpoint: diastolic
    prior: {mean: 0, sd: 5, residual_sd: 6}
    terms: [{doses: *doses, sd: {half_normal: 1}}]
    time: ignored
    impute: {borrow: 50, earlier: {participants: 100, means: [0, 0], sds: [5, 6], correlations: [0.85]}}
  observed: {kind: conjugate, endpoint: hba1c, prior: reference, time: ignored}
quantities:
  index:
    kind: utility
    model: hba1c
    components: &utilities    # Pairs of a difference and its utility.
      hba1c: {against: sitagliptin, knots: [[-1, 3], [0, 1], [0.4, 0]]}
      weight: {knots: [[-5, 2], [0, 1], [5, 0]]}
      pulse: {knots: [[4, 1], [6, 0]]}
      diastolic: {knots: [[1.5, 1], [2.5, 0]]}
  p_top: {kind: utility, model: hba1c, components: *utilities, best: true}
  p_useful: {kind: utility, model: hba1c, components: *utilities, above: 0.6}
  pp_not_inferior: {kind: predictive, model: hba1c, against: sitagliptin, margin: -0.25, test: t, alpha: 0.01, size: {new_trial: 526}}
  pp_superior: {kind: predictive, model: hba1c, against: sitagliptin, test: t, alpha: 0.01, size: {new_trial: 526}}
  p_inferior: {kind: p_value, model: observed, against: sitagliptin, margin: -0.25, test: t}
allocation:
  kind: adaptive
  # While doses are being chosen, they share 3 parts to each comparator's 1. Then it is 2:2:2:1.
  weight: (1 if dose == 0 else 3 * p_top) if open_arms > 4 else (1 if arm == control else 2)
looks: {count: participants, at: [100, 125, 150, 175, 200, 225, 250, 275, 300, 325, 350, 375, 400]}
max_participants: 1500
rules:
  - name: not selected    # The top dose stays, with the best useful one that is at most half of it and not next to it.
    when: >-
      participants >= 200 and open_arms > 4 and p_top < highest(p_top)
      and any(p_top == highest(p_top) and p_useful >= 0.6 and pp_not_inferior >= 0.85)
      and (index < 0.6 or index != highest(
      index if max(2 * dose, 0.75) <= highest(dose if p_top == highest(p_top) else 0) else 0))
    then: drop_arm
    arms: &dulaglutide [0.25mg, 0.5mg, 0.75mg, 1mg, 1.5mg, 2mg, 3mg]
    at: interim
  - name: futile
    when: >-
      participants >= 200 and open_arms > 4
      and (participants >= 400 or all(p_useful < 0.05) or all(pp_not_inferior < 0.05))
    then: stop_trial
    verdict: futility
    binding: true
    arms: *dulaglutide
  - name: smaller second stage
    when: open_arms <= 4 and any(p_top == highest(p_top) and pp_superior >= 0.85)
    then: graduate
    to: 263
    arms: *dulaglutide
  - {name: the comparator likewise, when: any(stage == 2), then: graduate, to: 263}
  - {name: larger second stage, when: open_arms <= 4, then: graduate, to: 333}
  - {name: not inferior, when: p_inferior < 0.01, then: declare, verdict: success, arms: *dulaglutide, at: final}
