accrual: {per_day: 0.2}
scenarios:
  third_is_best:
    truth:
      toxicity: {level_1: 0.02, level_2: 0.05, level_3: 0.10, level_4: 0.40, level_5: 0.55}
      response: {level_1: 0.20, level_2: 0.45, level_3: 0.75, level_4: 0.78, level_5: 0.80}
  none_works:
    truth:
      toxicity: {level_1: 0.02, level_2: 0.05, level_3: 0.10, level_4: 0.40, level_5: 0.55}
      response: {level_1: 0.05, level_2: 0.08, level_3: 0.10, level_4: 0.15, level_5: 0.20}
