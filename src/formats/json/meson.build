sources += files(
  'inference.cpp',
  'json_line.cpp',
  'jsonl.cpp',
  'parser.cpp',
  'values.cpp',
)
