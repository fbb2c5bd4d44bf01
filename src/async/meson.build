sources = files(
  'all.cpp',
  'event.cpp',
  'executor.cpp',
  'fiber_group.cpp',
  'generator.cpp',
  'offload.cpp',
  'race.cpp',
  'signal.cpp',
  'task_fiber.cpp',
  'task_group.cpp',
  'time.cpp',
  'waiter.cpp',
)
