accrual: {per_day: 0.5}
factors:
  hr: {neg: 0.45, pos: 0.55}
  her2: {neg: 0.75, pos: 0.25}
  mp: {mp1: 0.51, mp2: 0.49}
endpoints:
  mri: {sd: 1, correlation: 0.7, visits: {week_3: {share: 0.4}}, linked: {endpoint: pcr, correlation: -0.6}}
scenarios:
  no_effect:
    truth: &alike
      pcr: {control: 0.25, a: 0.25, b: 0.25, c: 0.25, d: 0.25}
      mri: {control: -1.8, a: -1.8, b: -1.8, c: -1.8, d: -1.8}
    effects:
      - &hr {when: "hr == 'pos'", times: 0.45}
      - &her2 {when: "her2 == 'pos'", times: 2}
      - &mp {when: "mp == 'mp2'", times: 1.4}
  b_works_in_hr_negative:
    truth: *alike
    effects:
      - *hr
      - *her2
      - *mp
      - {when: "arm == 'b' and hr == 'neg'", times: 3.5}
      - {endpoint: mri, when: "arm == 'b' and hr == 'neg'", plus: -0.5}
