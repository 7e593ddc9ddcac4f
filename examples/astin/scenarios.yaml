accrual: {per_day: 2}
endpoints:
  recovery: {sd: 12, correlation: 0.85, visits: {week_1: {share: 0.4}, week_4: {share: 0.75}}}
scenarios:
  flat:
    truth:
      recovery: {placebo: 17, 10mg: 17, 16mg: 17, 22mg: 17, 27mg: 17, 33mg: 17, 38mg: 17, 45mg: 17,
                 52mg: 17, 59mg: 17, 67mg: 17, 76mg: 17, 84mg: 17, 96mg: 17, 108mg: 17, 120mg: 17}
  small_gain:    # The 3 points that the trial hoped for. The ED95 is 84mg.
    truth:
      recovery: {placebo: 17, 10mg: 17, 16mg: 17.01, 22mg: 17.06, 27mg: 17.16, 33mg: 17.4, 38mg: 17.71, 45mg: 18.26,
                 52mg: 18.8, 59mg: 19.21, 67mg: 19.52, 76mg: 19.73, 84mg: 19.83, 96mg: 19.91, 108mg: 19.95, 120mg: 19.97}
  early_plateau:    # The ED95 is 67mg.
    truth:
      recovery: {placebo: 17, 10mg: 17.02, 16mg: 17.21, 22mg: 17.93, 27mg: 19.15, 33mg: 21, 38mg: 22.36, 45mg: 23.6,
                 52mg: 24.25, 59mg: 24.58, 67mg: 24.77, 76mg: 24.88, 84mg: 24.93, 96mg: 24.96, 108mg: 24.98, 120mg: 24.99}
  late_plateau:    # The ED95 is 84mg.
    truth: &late
      recovery: {placebo: 17, 10mg: 17, 16mg: 17.03, 22mg: 17.16, 27mg: 17.43, 33mg: 18.07, 38mg: 18.9, 45mg: 20.36,
                 52mg: 21.79, 59mg: 22.9, 67mg: 23.73, 76mg: 24.27, 84mg: 24.54, 96mg: 24.76, 108mg: 24.86, 120mg: 24.92}
  less_noise:
    endpoints: {recovery: {sd: 3}}
    truth: *late
