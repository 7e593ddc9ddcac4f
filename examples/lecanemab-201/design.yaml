format: 1
title: Five regimens in early Alzheimer's disease, after lecanemab study 201
blinding: double
review: decisions
arms:    # A dose is in mg/kg a month.
  - {id: placebo, control: true, dose: 0, ratio: 2}
  - {id: 2.5_fortnightly, dose: 5}
  - {id: 5_monthly, dose: 5}
  - {id: 5_fortnightly, dose: 10}
  - {id: 10_monthly, dose: 10}
  - {id: 10_fortnightly, dose: 20}
endpoints:
  decline:
    type: continuous
    better: lower
    due_days: 364
    visits: {month_3: 91, month_6: 182, month_9: 273, month_12: 364}
models:
  grid:
    kind: regression
    endpoint: decline
    prior: {mean: 0.12, sd: 0.1, residual_sd: 0.15}
    terms:
      - sd: {half_normal: 0.03}
        grid: {2.5_fortnightly: [2.5, 2], 5_monthly: [5, 1], 5_fortnightly: [5, 2], 10_monthly: [10, 1], 10_fortnightly: [10, 2]}
    time: ignored
    impute:
      borrow: 20
      earlier: {participants: 30, means: [0.03, 0.06, 0.09, 0.12], sds: [0.09, 0.11, 0.13, 0.15], correlations: [0.8, 0.8, 0.8]}
quantities:
  p_ed90:
    kind: target_dose
    model: grid
    share: 0.9
    order: [5_monthly, 2.5_fortnightly, 10_monthly, 5_fortnightly, 10_fortnightly]
  p_slows: {kind: benefit, model: grid, margin: 0.03}
  variance: {kind: variance, model: grid}
allocation: {kind: adaptive, weight: sqrt(p_ed90 * variance / (n + 1)), control_share: match}
looks: {count: participants, at: [196, 250, 300, 350, 400, 450, 500, 550, 600, 650, 700, 750]}
max_participants: 800
rules:
  - name: futile
    when: p_ed90 == highest(p_ed90) and p_slows < (0.05 if participants < 350 else 0.075)
    then: stop_trial
    verdict: futility
    at: interim
  - name: early success
    when: p_ed90 == highest(p_ed90) and participants >= 350 and p_slows > 0.95
    then: end_accrual
    verdict: success
    at: interim
  - {name: success, when: p_ed90 == highest(p_ed90) and p_slows > 0.8, then: declare, verdict: success, at: final}
