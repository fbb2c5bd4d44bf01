sources = files(
  'buffer.cpp',
  'error.cpp',
  'natural.cpp',
  'random.cpp',
  'rank.cpp',
  'spin_lock.cpp',
  'trace.cpp',
)
