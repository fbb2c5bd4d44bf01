sources += files(
  'document_framing.cpp',
  'flat_lines.cpp',
  'inference.cpp',
  'json_decoder.cpp',
  'json_line.cpp',
  'jsonl.cpp',
  'parser.cpp',
  'values.cpp',
)
