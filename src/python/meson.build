nanobind_folder = run_command(
  python, '-c', 'import nanobind, os; print(os.path.dirname(nanobind.__file__), end="")',
  check: true,
).stdout()
python_headers = python.dependency().as_system()
nanobind_headers = declare_dependency(
  compile_args: [
    '-isystem' + nanobind_folder / 'include',
    '-isystem' + nanobind_folder / 'ext/robin_map/include',
    '-fno-strict-aliasing',
    # Otherwise nanobind checks at each reference that the thread has the GIL.
    get_option('buildtype') == 'release' ? '-DNDEBUG' : [],
  ],
  dependencies: python_headers,
)
nanobind = static_library(
  'nanobind',
  configure_file(
    input: 'nanobind.cpp.in',
    output: 'nanobind.cpp',
    configuration: {'folder': nanobind_folder},
  ),
  dependencies: nanobind_headers,
  gnu_symbol_visibility: 'hidden',
  override_options: ['warning_level=0', 'werror=false', 'unity=off'],
  build_by_default: false,
)

python_sources = files(
  'calls.cpp',
  'chain.cpp',
  'errors.cpp',
  'files.cpp',
  'interpreter.cpp',
  'module.cpp',
  'operation.cpp',
  'programs.cpp',
  'stream.cpp',
  'stages/functions.cpp',
  'stages/generator_link.cpp',
  'stages/generators.cpp',
  'stages/plain.cpp',
  'stages/sinks.cpp',
  'stages/stateful.cpp',
  'values/arrays.cpp',
  'values/arrow.cpp',
  'values/batch.cpp',
  'values/column.cpp',
  'values/entries.cpp',
  'values/exporter.cpp',
  'values/importer.cpp',
  'values/item.cpp',
  'values/times.cpp',
  'values/typing.cpp',
)
python_path = meson.current_build_dir()  # With it as PYTHONPATH, `import levada` finds this build.
subdir('levada')
