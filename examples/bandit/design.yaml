format: 1
title: The most successes among 100 patients
blinding: open
review: none
arms: [{id: A}, {id: B}]
endpoints:
  success: {type: binary, better: higher, due_days: 1}
allocation: {kind: bandit, participants: 100}
max_participants: 100
