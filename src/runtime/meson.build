sources = files(
  'asio.cpp',
  'blocking_pool.cpp',
  'blocking_stream.cpp',
  'process_signals.cpp',
  'ring.cpp',
  'ring_driver.cpp',
  'run_queue.cpp',
  'runtime.cpp',
  'runtime_state.cpp',
  'simulated_driver.cpp',
  'simulated_executor.cpp',
  'simulated_signals.cpp',
  'simulation.cpp',
  'thread_driver.cpp',
  'timer_heap.cpp',
  'timer_queue.cpp',
)
needs = [dependency('liburing', version: '>=2.3', include_type: 'system')]
