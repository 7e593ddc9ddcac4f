accrual: {per_day: 0.2}
scenarios:
  none_respond: {truth: {response: {drug: 0.1}}}
  all_respond: {truth: {response: {drug: 0.3}}}
  only_lung:
    truth: {response: {drug: 0.1}}
    effects: [{when: "tumour == 'lung'", value: 0.3}]
  all_but_colon:
    truth: {response: {drug: 0.3}}
    effects: [{when: "tumour == 'colon'", value: 0.1}]
