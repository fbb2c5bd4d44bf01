sources += files(
  'causes.cpp',
  'numbers.cpp',
  'quick_numbers.cpp',
  'table_builder.cpp',
)
