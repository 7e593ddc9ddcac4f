accrual: {per_day: 0.6}
sites: 3
returning: 0.7
factors:
  therapy: {first_line: 0.6, second_line: 0.4}
  barred: {neither: 0.6, ga: 0.2, mff: 0.2}
scenarios:
  no_effect:
    truth: &alike
      death: {ga: {median_days: 280}, mff: {same_as: ga}, ga_plus_drug: {same_as: ga}, mff_plus_drug: {same_as: ga}}
    effects: [&later {when: "therapy == 'second_line'", times: 1.6}]
  one_drug_works:
    truth: *alike
    effects: [*later, {when: "arm == 'ga_plus_drug'", times: 0.6}]
