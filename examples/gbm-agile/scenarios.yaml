accrual: {per_day: 0.6}
factors:
  disease: {methylated: 0.2, unmethylated: 0.4, recurrent: 0.4}
scenarios:
  no_effect:
    truth: &alike
      death: {standard: {median_days: 400}, first_drug: {median_days: 400}, second_drug: {median_days: 400}}
    effects:
      - &methylated {when: "disease == 'methylated'", times: 0.6}
      - &recurrent {when: "disease == 'recurrent'", times: 1.6}
  second_drug_works:
    truth: *alike
    effects: [*methylated, *recurrent, {when: "arm == 'second_drug'", times: 0.55}]
