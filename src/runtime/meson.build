sources = files(
  'blocking_pool.cpp',
  'ring.cpp',
  'ring_driver.cpp',
  'run_queue.cpp',
  'runtime.cpp',
  'runtime_state.cpp',
  'simulated_driver.cpp',
  'simulated_executor.cpp',
  'simulation.cpp',
  'thread_driver.cpp',
  'timer_heap.cpp',
  'timer_queue.cpp',
)
needs = [dependency('liburing', version: '>=2.3', include_type: 'system')]
