accrual: {per_day: 2}
scenarios:
  no_effect:
    truth:
      death:
        standard: 0.4
        drug_1: {times_control: 1}
        drug_2: {times_control: 1}
        drug_3: {times_control: 1}
        drug_4: {times_control: 1}
        drug_5: {times_control: 1}
  drug_3_works:
    truth:
      death:
        standard: 0.4
        drug_1: {times_control: 1}
        drug_2: {times_control: 1}
        drug_3: {times_control: 0.7}
        drug_4: {times_control: 1}
        drug_5: {times_control: 1}
  falling_mortality:  # 74%, 61%, 48%, 36% and 23% in the five comparisons, and no drug works.
    truth:
      death:
        standard: 0.74
        drug_1: {times_control: 1}
        drug_2: {times_control: 1}
        drug_3: {times_control: 1}
        drug_4: {times_control: 1}
        drug_5: {times_control: 1}
    steps: {death: {drug_2: 0.824324, drug_3: 0.786885, drug_4: 0.750000, drug_5: 0.638889}}
