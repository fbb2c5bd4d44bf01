exports = meson.current_source_dir() / '../exports.map'
python_package = [
  python.extension_module(
    '_native',
    python_sources,
    include_directories: private_include,
    dependencies: [levada_dep, boost, fmt, nanobind_headers],
    link_with: nanobind,
    link_args: '-Wl,--version-script=' + exports,
    link_depends: exports,
    override_options: 'python' in get_option('separate') ? ['unity=off'] : [],
    subdir: 'levada',
    install: true,
  ),
]
foreach name : [
  '__init__.py',
  '_arguments.py',
  '_catalog.py',
  '_description.py',
  '_errors.py',
  '_files.py',
  '_functions.py',
  '_loops.py',
  '_native.pyi',
  '_options.py',
  '_programs.py',
  '_reader.py',
  '_session.py',
  '_sinks.py',
  '_sources.py',
  '_storage.py',
  '_stream.py',
  '_support.py',
  '_values.py',
  'py.typed',
  'torch.py',
]
  python.install_sources(name, subdir: 'levada')
  python_package += import('fs').copyfile(name)
endforeach
