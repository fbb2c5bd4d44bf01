needs = [
  dependency('libisal', include_type: 'system'),
  dependency('libzstd', include_type: 'system'),
]
sources = files(
  'array_test.cpp',
  'corpus_test.cpp',
  'encoding_test.cpp',
  'fashion_mnist_test.cpp',
  'file_engine_test.cpp',
  'lines_test.cpp',
  'paths_test.cpp',
  'pipe_test.cpp',
  'publishing_test.cpp',
  'reading_test.cpp',
  'resuming_test.cpp',
  'sample_files.cpp',
  'tar_test.cpp',
  'tfrecord_test.cpp',
)
