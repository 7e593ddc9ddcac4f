accrual: {per_day: 1}
endpoints:
  decline:
    sd: 0.15
    correlation: 0.8
    dropout: 0.2
    visits: {month_3: {share: 0.25, sd: 0.09}, month_6: {share: 0.5, sd: 0.11}, month_9: {share: 0.75, sd: 0.13}}
scenarios:
  no_effect:
    truth:
      decline: {placebo: 0.12, 2.5_fortnightly: 0.12, 5_monthly: 0.12, 5_fortnightly: 0.12, 10_monthly: 0.12, 10_fortnightly: 0.12}
  rises_with_dose:
    truth:
      decline: {placebo: 0.12, 2.5_fortnightly: 0.105, 5_monthly: 0.105, 5_fortnightly: 0.09, 10_monthly: 0.09, 10_fortnightly: 0.06}
