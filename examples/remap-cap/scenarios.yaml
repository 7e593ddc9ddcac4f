accrual: {per_day: 4}
sites: 20
factors:
  state: {moderate: 0.4, severe: 0.6}
endpoints:
  free_days:
    shares: [0.25, 0.15, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.02, 0.02, 0.02, 0.02, 0.03, 0.03, 0.04, 0.04, 0.05, 0.05, 0.06, 0.06, 0.05, 0.03, 0.02]
null_drift: false
scenarios:
  no_effect:
    drift: {free_days: 0.4}
    truth:
      free_days: &alike
        ceftriaxone: &none {odds_ratio: 1}
        piperacillin: *none
        moxifloxacin: *none
        short_course: *none
        long_course: *none
        no_steroid: *none
        fixed_dose: *none
        shock_dose: *none
        no_antiviral: *none
        oseltamivir: *none
        no_modulation: *none
        tocilizumab: *none
        sarilumab: *none
    effects:
      - &milder {when: "state == 'moderate'", times: 3}
  three_work:
    truth: {free_days: *alike}
    effects:
      - *milder
      - {when: "arm == 'tocilizumab' or arm == 'sarilumab'", times: 1.5}
      - {when: "arm == 'fixed_dose' and state == 'severe'", times: 1.5}
