sources = files(
  'condition_test.cpp',
  'edit_test.cpp',
  'element_types_test.cpp',
  'example_test.cpp',
  'json_test.cpp',
  'op_test.cpp',
  'random_edit_test.cpp',
  'resume_test.cpp',
  'run_test.cpp',
  'service_test.cpp',
  'training_test.cpp',
  'validate_test.cpp',
)
needs = declare_dependency(
  compile_args: '-DLEVADA_SOURCE_FOLDER="@0@"'.format(meson.project_source_root()),
)
