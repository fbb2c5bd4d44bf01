sources = files(
  'control_test.cpp',
  'loop_test.cpp',
  'node_test.cpp',
  'random_program_test.cpp',
  'reader_test.cpp',
  'run_test.cpp',
)
