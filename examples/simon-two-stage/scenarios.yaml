accrual: {per_day: 0.2}
scenarios:
  inactive: {truth: {response: {treatment: 0.1}}}
  active: {truth: {response: {treatment: 0.3}}}
