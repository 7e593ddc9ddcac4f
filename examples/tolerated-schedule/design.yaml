format: 1
title: The longest tolerated schedule
blinding: open
review: none
arms:
  - {id: 1_course, dose: 1}
  - {id: 2_courses, dose: 2}
  - {id: 3_courses, dose: 3}
  - {id: 4_courses, dose: 4}
  - {id: 5_courses, dose: 5}
  - {id: 6_courses, dose: 6}
endpoints:
  toxicity: {type: timed_binary, better: lower, due_days: 100}
  given_on: {type: administrations}
models:
  hazards:
    kind: schedule
    endpoint: toxicity
    course: [0, 1, 2, 7, 8, 9]
    course_days: 14
    administrations: given_on
    prior: {duration_days: [4, 50], duration: [3.5, 8], peak: [1.5, 12], height: [1, 700]}
quantities:
  risk: {kind: mean, model: hazards}
allocation: {kind: closest_dose, estimate: risk, start: 1_course, cohort: 1, target: 0.2, wait_days: 14}
max_participants: 30
