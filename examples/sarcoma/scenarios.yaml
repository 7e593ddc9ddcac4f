accrual: {per_day: 0.15}
factors: {leiomyosarcoma: {"no": 0.68, "yes": 0.32}, radiation: {"no": 0.77, "yes": 0.23}}
endpoints: {course: {shares: [0.6, 0.05, 0.35]}}
scenarios:
  no_difference: {truth: {course: {gemcitabine: {odds_ratio: 1}, with_docetaxel: {odds_ratio: 1}}}}
  docetaxel_helps: {truth: {course: {gemcitabine: {odds_ratio: 1}, with_docetaxel: {odds_ratio: 5}}}}
