accrual: {per_day: 1.15}
endpoints:
  hba1c: {sd: 1, correlation: 0.9, visits: {week_4: {share: 0.5, sd: 0.55}, week_12: {share: 0.9, sd: 0.9}}}
  weight: {sd: 3, correlation: 0.85, visits: {week_4: {share: 0.5, sd: 1.7}}}
  pulse: {sd: 7, correlation: 0.85, visits: {week_4: {sd: 6}}}
  diastolic: {sd: 6, correlation: 0.85, visits: {week_4: {sd: 5}}}
scenarios:
  inferior:
    truth:
      hba1c: {placebo: 0, sitagliptin: -0.6, 0.25mg: -0.1, 0.5mg: -0.2, 0.75mg: -0.3, 1mg: -0.35, 1.5mg: -0.35, 2mg: -0.35, 3mg: -0.35}
      weight: &weight {placebo: 0, sitagliptin: 0, 0.25mg: -0.5, 0.5mg: -1, 0.75mg: -1.5, 1mg: -2, 1.5mg: -2.5, 2mg: -3, 3mg: -3.5}
      pulse: &pulse {placebo: 0, sitagliptin: 0, 0.25mg: 0.3, 0.5mg: 0.6, 0.75mg: 1, 1mg: 1.5, 1.5mg: 2.5, 2mg: 5, 3mg: 8}
      diastolic: &diastolic {placebo: 0, sitagliptin: 0, 0.25mg: 0, 0.5mg: 0, 0.75mg: 0, 1mg: 0, 1.5mg: 0, 2mg: 1, 3mg: 2}
  at_the_margin:    # The hardest null: every dose is worse than sitagliptin by exactly the margin.
    truth:
      hba1c: {placebo: 0, sitagliptin: -0.6, 0.25mg: -0.35, 0.5mg: -0.35, 0.75mg: -0.35, 1mg: -0.35, 1.5mg: -0.35, 2mg: -0.35, 3mg: -0.35}
      weight: *weight
      pulse: *pulse
      diastolic: *diastolic
  best_at_1.5mg:
    truth:
      hba1c: {placebo: 0, sitagliptin: -0.6, 0.25mg: -0.4, 0.5mg: -0.65, 0.75mg: -0.85, 1mg: -1, 1.5mg: -1.2, 2mg: -1.25, 3mg: -1.3}
      weight: *weight
      pulse: *pulse
      diastolic: *diastolic
