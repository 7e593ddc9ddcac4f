accrual: {per_day: 0.2}
endpoints:
  # A participant is twice as likely to leave after a visit that shows failure.
  success: {correlation: 0.85, dropout: 0.08, dropout_odds: 2, visits: {week_6: {plus: -0.3}}}
scenarios:
  at_the_margin: {truth: {success: {standard: 0.75, device: 0.60}}}
  as_good: {truth: {success: {standard: 0.75, device: 0.75}}}
  better: {truth: {success: {standard: 0.75, device: 0.85}}}
