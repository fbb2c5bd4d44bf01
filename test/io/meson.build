sources = files(
  'file_test.cpp',
  'reading_test.cpp',
)
