sources = files(
  'buffer.cpp',
  'error.cpp',
  'natural.cpp',
  'random.cpp',
  'spin_lock.cpp',
  'trace.cpp',
)
