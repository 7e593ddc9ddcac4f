accrual: {per_day: 2}
scenarios:
  no_effect: {truth: {response: {placebo: 0.29, low_dose: 0.29, high_dose: 0.29}}}
  no_effect_at_33: {truth: {response: {placebo: 0.33, low_dose: 0.33, high_dose: 0.33}}}
  both_work: {truth: {response: {placebo: 0.29, low_dose: 0.36, high_dose: 0.36}}}
