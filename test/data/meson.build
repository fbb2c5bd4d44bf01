sources = files(
  'record_test.cpp',
)
