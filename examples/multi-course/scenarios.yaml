# Shares are of failure, response and death in the first course, and then in the second.
accrual: {per_day: 0.15}
scenarios:
  c_is_better:
    endpoints:
      course:
        shares:
          A_then_B: [0.60, 0.20, 0.20, 0.60, 0.10, 0.30]
          A_then_C: [0.60, 0.20, 0.20, 0.50, 0.30, 0.20]
          B_then_A: [0.60, 0.20, 0.20, 0.60, 0.10, 0.30]
          C_then_A: [0.40, 0.45, 0.15, 0.60, 0.10, 0.30]
    truth: &as_shared
      course: {A_then_B: {odds_ratio: 1}, A_then_C: {odds_ratio: 1}, B_then_A: {odds_ratio: 1}, C_then_A: {odds_ratio: 1}}
    effects: &prognosis [{when: "prognosis == 'poor'", times: 0.4}]
  no_difference:
    endpoints: {course: {shares: [0.60, 0.20, 0.20, 0.60, 0.10, 0.30]}}
    truth: *as_shared
    effects: *prognosis
