accrual: {per_day: 0.8}
scenarios:
  # Five-year relapse-free survival is 60% on standard therapy.
  at_the_margin: {truth: {relapse: {standard: 0.00028, capecitabine: 0.000348012}}}
  as_good: {truth: {relapse: {standard: 0.00028, capecitabine: 0.00028}}}
  much_worse: {truth: {relapse: {standard: 0.00028, capecitabine: 0.0007}}}
