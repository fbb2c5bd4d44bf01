sources = files(
  'conformance_test.cpp',
  'subjects.cpp',
)
