# The earlier studies put the control's rate near 0.25. The further the truth is from that, the greater the conflict.
accrual: {per_day: 0.3}
scenarios:
  no_effect_at_05: {truth: {response: {placebo: 0.05, drug: 0.05}}}
  no_effect_at_15: {truth: {response: {placebo: 0.15, drug: 0.15}}}
  no_effect_at_25: {truth: {response: {placebo: 0.25, drug: 0.25}}}
  no_effect_at_35: {truth: {response: {placebo: 0.35, drug: 0.35}}}
  no_effect_at_50: {truth: {response: {placebo: 0.5, drug: 0.5}}}
  no_effect_at_65: {truth: {response: {placebo: 0.65, drug: 0.65}}}
  no_effect_at_80: {truth: {response: {placebo: 0.8, drug: 0.8}}}
  drug_at_50: {truth: {response: {placebo: 0.25, drug: 0.5}}}
  drug_at_60: {truth: {response: {placebo: 0.25, drug: 0.6}}}
