sources = files(
  'device_test.cpp',
  'rotation_test.cpp',
)
