sources = files(
  'event.cpp',
  'executor.cpp',
  'fiber_group.cpp',
  'task_fiber.cpp',
  'time.cpp',
  'waiter.cpp',
)
