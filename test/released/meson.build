sources = files(
  'arrow_names.cpp',
  'async_names.cpp',
  'data_names.cpp',
  'describe_names.cpp',
  'edge_names.cpp',
  'graph_names.cpp',
  'image_names.cpp',
  'program_names.cpp',
  'reader_names.cpp',
  'remote_names.cpp',
  'stored_blocks_test.cpp',
  'stored_chains.cpp',
  'stored_test.cpp',
  'training_names.cpp',
  'version_test.cpp',
)
needs = declare_dependency(
  dependencies: boost,
  compile_args: [
    '-DLEVADA_STORED_FOLDER="@0@"'.format(meson.current_source_dir()),
    '-DLEVADA_HAS_IMAGE=@0@'.format(has_image),
    '-DLEVADA_HAS_PARQUET=@0@'.format(has_parquet),
    '-DLEVADA_PROJECT_VERSION="@0@"'.format(meson.project_version()),
  ],
)

test(
  'released_flags',
  find_program('flags_test.sh'),
  args: [levada_command, files('v1/flags.txt')],
  suite: 'released',
)
