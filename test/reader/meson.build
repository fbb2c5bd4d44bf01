sources = files(
  'call_gate_test.cpp',
  'chunk_queue_test.cpp',
  'context_test.cpp',
  'pacer_test.cpp',
  'position_test.cpp',
  'run_test.cpp',
)
