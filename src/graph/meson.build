sources = files(
  'builder.cpp',
  'dataflow.cpp',
  'draw.cpp',
  'error.cpp',
  'plan.cpp',
  'run.cpp',
  'schedule.cpp',
  'select.cpp',
  'token.cpp',
  'validate.cpp',
  'wiring.cpp',
)
