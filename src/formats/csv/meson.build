sources += files(
  'csv.cpp',
  'form.cpp',
  'form_search.cpp',
  'head.cpp',
  'header_row.cpp',
  'inference.cpp',
  'names.cpp',
  'parser.cpp',
  'scanner.cpp',
  'settings.cpp',
)
