sources += files(
  'file_index.cpp',
  'frame_reads.cpp',
  'index_file.cpp',
  'planned_source.cpp',
  'planned_stage.cpp',
  'planning.cpp',
  'remembering_source.cpp',
  'row_order.cpp',
  'split_fetcher.cpp',
)
