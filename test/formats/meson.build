sources = files(
  'encoding_test.cpp',
  'publishing_test.cpp',
  'resuming_test.cpp',
)
