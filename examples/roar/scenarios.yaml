accrual: {per_day: 0.2}
scenarios:
  none_respond: {truth: {response: {combination: 0.1}}}
  all_respond: {truth: {response: {combination: 0.4}}}
  three_respond:
    truth: {response: {combination: 0.1}}
    effects: [{when: "cancer == 'thyroid' or cancer == 'biliary' or cancer == 'hairy_cell'", value: 0.4}]
