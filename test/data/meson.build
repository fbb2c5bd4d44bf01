sources = files(
  'property_test.cpp',
  'ragged_test.cpp',
  'record_test.cpp',
)
