compiler.has_header('protozero/pbf_reader.hpp', required: true)
needs = [
  dependency('libisal', include_type: 'system'),
  dependency('libzstd', include_type: 'system'),
  compiler.find_library('bz2', has_headers: 'bzlib.h'),
  dependency('liblzma', include_type: 'system'),
  dependency('liblz4', include_type: 'system'),
  dependency('libzip', include_type: 'system'),
  dependency('simdjson', include_type: 'system'),
]
sources = files(
  'file_options.cpp',
  'file_reader.cpp',
  'files.cpp',
  'folders.cpp',
  'for_each.cpp',
  'format.cpp',
  'framed.cpp',
  'in_memory.cpp',
  'lines.cpp',
  'named_columns.cpp',
  'parsed_split.cpp',
  'paths.cpp',
  'planned_format.cpp',
  'storage_choice.cpp',
  'streamed.cpp',
  'text.cpp',
  'vectors.cpp',
  'array/array_format.cpp',
  'array/array_row.cpp',
  'array/binary.cpp',
  'array/idx.cpp',
  'array/npy.cpp',
  'array/npz.cpp',
  'array/npz_rows.cpp',
  'reading/batch_rows.cpp',
  'reading/chunk_pipe.cpp',
  'reading/feed_starter.cpp',
  'reading/file_error.cpp',
  'reading/file_feed.cpp',
  'reading/file_input.cpp',
  'reading/file_lane.cpp',
  'reading/file_list.cpp',
  'reading/file_source.cpp',
  'reading/file_stage.cpp',
  'reading/split_cutter.cpp',
  'reading/streamed_stage.cpp',
  'reading/survey.cpp',
  'tar/tar.cpp',
  'tar/tar_entry.cpp',
  'tar/tar_links.cpp',
  'tar/tar_sample.cpp',
  'tfrecord/example_reader.cpp',
  'tfrecord/tfrecord.cpp',
)
subdir('compression')
subdir('csv')
subdir('follow')
subdir('index')
subdir('json')
subdir('summary')
subdir('table')
subdir('writing')
subdir('zip')
