# Not every distribution's CLI11 has a pkg-config file.
compiler.has_header('CLI/CLI.hpp', required: true)

levada_command = executable(
  'levada',
  files(
    'arguments.cpp',
    'cat.cpp',
    'console.cpp',
    'convert.cpp',
    'count.cpp',
    'inspect.cpp',
    'main.cpp',
    'preview.cpp',
    'programs.cpp',
    'reading.cpp',
    'stats.cpp',
  ),
  include_directories: private_include,
  dependencies: [levada_dep, boost, fmt],
  override_options: 'cli' in get_option('separate') ? ['unity=off'] : [],
  install: true,
  install_rpath: '$ORIGIN/../' + get_option('libdir'),
)
meson.override_find_program('levada', levada_command)
