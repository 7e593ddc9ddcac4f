accrual: {per_day: 0.3}
factors:
  alteration: {braf: 0.15, her2: 0.2, pik3ca: 0.45, fgfr: 0.2}
scenarios:
  none_work: {truth: {response: {braf_drug: 0.05, her2_drug: 0.05, pik3ca_drug: 0.05, fgfr_drug: 0.05}}}
  two_work: {truth: {response: {braf_drug: 0.25, her2_drug: 0.25, pik3ca_drug: 0.05, fgfr_drug: 0.05}}}
