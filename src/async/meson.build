sources = files(
  'all.cpp',
  'event.cpp',
  'executor.cpp',
  'fiber_group.cpp',
  'generator.cpp',
  'offload.cpp',
  'task_fiber.cpp',
  'time.cpp',
  'waiter.cpp',
)
