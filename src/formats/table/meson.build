sources += files(
  'causes.cpp',
  'dates.cpp',
  'number_block.cpp',
  'numbers.cpp',
  'quick_numbers.cpp',
  'table_builder.cpp',
  'time_values.cpp',
)
