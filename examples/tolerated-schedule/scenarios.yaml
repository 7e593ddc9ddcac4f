accrual: {per_day: 0.1}
scenarios:
  all_too_toxic:
    endpoints: {toxicity: {hazard: 0.05}}
    truth: {toxicity: {1_course: 0.50, 2_courses: 0.75, 3_courses: 0.88, 4_courses: 0.94, 5_courses: 0.97, 6_courses: 0.98}}
  third_is_right:
    endpoints: {toxicity: {hazard: 0.0053}}
    truth: {toxicity: {1_course: 0.07, 2_courses: 0.14, 3_courses: 0.20, 4_courses: 0.26, 5_courses: 0.31, 6_courses: 0.36}}
