format: 1
title: Five domains of treatment for pneumonia in two states of illness, after REMAP-CAP
blinding: open
review: decisions
factors:
  state: [moderate, severe]
  age: [under_50, 50_to_69, over_69]
  sex: [female, male]
  influenza: [absent, suspected]
populations:
  moderate: "state == 'moderate'"
  severe: "state == 'severe'"
arms:
  - {id: ceftriaxone, domain: antibiotic, control: true}
  - {id: piperacillin, domain: antibiotic}
  - {id: moxifloxacin, domain: antibiotic}
  - {id: short_course, domain: macrolide, control: true}
  - {id: long_course, domain: macrolide}
  - {id: no_steroid, domain: steroid, control: true}
  - {id: fixed_dose, domain: steroid}
  - {id: shock_dose, domain: steroid}
  - {id: no_antiviral, domain: antiviral, control: true, eligible: "influenza == 'suspected'"}
  - {id: oseltamivir, domain: antiviral, eligible: "influenza == 'suspected'"}
  - {id: no_modulation, domain: immune, control: true}
  - {id: tocilizumab, domain: immune}
  - {id: sarilumab, domain: immune}
# Only those who get a beta-lactam are randomized to a length of macrolide.
nested: {macrolide: [ceftriaxone, piperacillin]}
endpoints:
  # Days free of organ support up to day 21; -1 is death in hospital.
  free_days:
    type: ordinal
    levels: [-1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21]
    better: higher
    due_days: 21
models:
  primary:
    kind: regression
    endpoint: free_days
    prior: {dirichlet: 0.25}
    terms:
      - {of: arm, sd: 1, arms: [piperacillin, moxifloxacin, long_course, fixed_dose, shock_dose, oseltamivir]}
      - {arms: [tocilizumab, sarilumab], sd: 1}
      - {of: arm, arms: [tocilizumab, sarilumab], sd: {inverse_gamma: [0.25, 0.00562]}}
      - {of: [arm, state], sd: 0.15}
      - {domains: [steroid, immune], sd: 0.05}
      - {of: state, sd: 1}
      - {of: age, sd: 1}
      - {of: sex, sd: 1}
      - {of: site, sd: {inverse_gamma: [0.25, 0.1]}}
    time: {every_days: 14, latest_days: 28, sd: {half_normal: 0.1}}
quantities:
  p_best: {kind: best, model: primary}
  p_effective: {kind: benefit, model: primary, scale: odds_ratio}
  p_worthwhile: {kind: benefit, model: primary, scale: odds_ratio, margin: 0.2}
  p_equivalent: {kind: equivalence, model: primary, scale: odds_ratio, margin: 0.2}
allocation: {kind: adaptive, weight: "sqrt(p_best / (n + 1))", by: [moderate, severe], floor: 0.1}
looks: {count: outcomes, at: [150, 300, 500, 1000]}
max_participants: 1500
rules:
  - {name: effective, when: "p_effective > 0.99", populations: [moderate, severe], then: declare, verdict: success}
  - {name: harmful, when: "p_effective < 0.1", populations: [moderate, severe], then: drop_arm, verdict: harm}
  - {name: inferior, when: "p_best * (open_arms - 1) < 0.01", populations: [moderate, severe], then: drop_arm, verdict: inferiority}
  - {name: equivalent, when: "p_equivalent > 0.9", populations: [moderate, severe], then: drop_arm, verdict: equivalence}
  - {name: futile, when: "p_worthwhile < 0.05", populations: [moderate, severe], then: drop_arm, verdict: futility, binding: true}
