sources = files(
  'blocking_pool.cpp',
  'run_queue.cpp',
  'runtime.cpp',
  'runtime_state.cpp',
  'simulated_executor.cpp',
  'simulation.cpp',
  'timer_heap.cpp',
  'timer_queue.cpp',
)
