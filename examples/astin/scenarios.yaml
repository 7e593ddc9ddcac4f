accrual: {per_day: 2}
endpoints:
  recovery: {sd: 12, correlation: 0.85, visits: {week_1: {share: 0.4}, week_4: {share: 0.75}}}
scenarios:
  flat:
    truth:
      recovery: {placebo: 17, 10mg: 17, 16mg: 17, 22mg: 17, 27mg: 17, 33mg: 17, 38mg: 17, 45mg: 17,
                 52mg: 17, 59mg: 17, 67mg: 17, 76mg: 17, 84mg: 17, 96mg: 17, 108mg: 17, 120mg: 17}
  sigmoid:    # The ED95 is 59mg.
    truth:
      recovery: {placebo: 17, 10mg: 17.01, 16mg: 17.1, 22mg: 17.47, 27mg: 18.07, 33mg: 19, 38mg: 19.68, 45mg: 20.3,
                 52mg: 20.63, 59mg: 20.79, 67mg: 20.89, 76mg: 20.94, 84mg: 20.96, 96mg: 20.98, 108mg: 20.99, 120mg: 20.99}
