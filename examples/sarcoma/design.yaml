format: 1
title: Gemcitabine with or without docetaxel, after Thall and Wathen's sarcoma trial
blinding: open
review: decisions
factors:
  leiomyosarcoma: ["no", "yes"]
  radiation: ["no", "yes"]
populations:
  lms: "leiomyosarcoma == 'yes' and radiation == 'no'"
  lms_irradiated: "leiomyosarcoma == 'yes' and radiation == 'yes'"
  other: "leiomyosarcoma == 'no' and radiation == 'no'"
  other_irradiated: "leiomyosarcoma == 'no' and radiation == 'yes'"
arms: [{id: gemcitabine, control: true}, {id: with_docetaxel}]
endpoints:
  course: {type: staged, better: higher, stages: 4, due_days: 168, levels: [stable, response, failure], scores: [1.3, 2.3, 0]}
models:
  stages: {kind: multi_stage, endpoint: course, covariates: [leiomyosarcoma, radiation], time: ignored}
quantities:
  p_better: {kind: benefit, model: stages}
  p_best: {kind: best, model: stages}
allocation:
  kind: adaptive
  weight: p_best ** (participants / (2 * max_participants))
  burn_in: 30
  by: &subgroups [lms, lms_irradiated, other, other_irradiated]
looks: {count: participants, first: 30, every: 10}
max_participants: 120
rules:
  - {name: better, when: p_better > 0.99, then: end_accrual, verdict: success, populations: *subgroups, at: interim}
  - {name: worse, when: p_better < 0.01, then: end_accrual, verdict: inferiority, populations: *subgroups, at: interim}
  - {name: better in the end, when: p_better > 0.99, then: declare, verdict: success, populations: *subgroups, at: final}
