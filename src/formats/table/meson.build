sources += files(
  'causes.cpp',
  'numbers.cpp',
  'table_builder.cpp',
)
