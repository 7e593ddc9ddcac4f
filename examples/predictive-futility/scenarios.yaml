accrual: {per_day: 1}
scenarios:
  no_effect: {truth: {response: {control: 0.10, treatment: 0.10}}}
  effective: {truth: {response: {control: 0.10, treatment: 0.30}}}
