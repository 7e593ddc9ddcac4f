accrual: {per_day: 0.3}
factors:
  group: {egfr: 0.15, kras: 0.2, vegf: 0.3, rxr: 0.25, no_marker: 0.1}
scenarios:
  none_work: {truth: {disease_control: {erlotinib: 0.3, sorafenib: 0.3, vandetanib: 0.3, bexarotene: 0.3}}}
  each_matches_a_marker:
    truth: {disease_control: {erlotinib: 0.3, sorafenib: 0.3, vandetanib: 0.3, bexarotene: 0.3}}
    effects:
      - {when: "arm == 'erlotinib' and group == 'egfr'", value: 0.8}
      - {when: "arm == 'sorafenib' and group == 'kras'", value: 0.6}
      - {when: "arm == 'vandetanib' and group == 'vegf'", value: 0.6}
      - {when: "arm == 'bexarotene' and group == 'rxr'", value: 0.6}
