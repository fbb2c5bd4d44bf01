public_include = include_directories('../include')
private_include = include_directories('.')
threads = dependency('threads')
boost = dependency('boost', version: '>=1.81', modules: ['json'], include_type: 'system')
fmt = dependency('fmt', include_type: 'system')

# Each module's own file lists its `sources`, and the libraries that it `needs` beyond these.
modules = ['base', 'data', 'async', 'channel', 'io', 'reader', 'runtime', 'stages', 'graph', 'cuda']
if get_option('formats').allowed()
  modules += ['remote', 'formats', 'parquet', 'image', 'program']
else
  fmt = declare_dependency(
    dependencies: fmt.partial_dependency(compile_args: true, includes: true),
    compile_args: '-DFMT_HEADER_ONLY',
  )
endif

objects = []
demo_objects = []
libraries = [threads, boost, fmt]
foreach module : modules
  needs = []
  subdir(module)
  libraries += needs
  if sources.length() > 0
    compiled = static_library(
      'levada_' + module,
      sources,
      include_directories: [public_include, private_include],
      dependencies: [threads, boost, fmt, needs],
      build_by_default: false,
      override_options: module in get_option('separate') ? ['unity=off'] : [],
    ).extract_all_objects(recursive: false)
    objects += compiled
    if module not in ['graph', 'cuda', 'parquet', 'image', 'program']
      demo_objects += compiled
    endif
  endif
endforeach

levada = library(
  'levada',
  objects: objects,
  dependencies: libraries,
  link_language: 'cpp',
  version: meson.project_version(),
  install: true,
)
levada_dep = declare_dependency(
  link_with: levada,
  include_directories: public_include,
  dependencies: threads,
)
meson.override_dependency('levada', levada_dep)

# Only the modules that the demo needs, so that it starts sooner.
levada_for_demo = declare_dependency(
  link_with: static_library(
    'levada_for_demo',
    objects: demo_objects,
    dependencies: libraries,
    link_language: 'cpp',
    build_by_default: false,
  ),
  include_directories: public_include,
  dependencies: threads,
)

install_subdir('../include/levada', install_dir: get_option('includedir'), install_tag: 'devel')

# Left to itself, Meson would put Boost's compiler flags in levada.pc, and name its library by a
# path, which CMake links in the wrong order. A library from a wrap is already inside Levada's.
packages = []
link_flags = ['-lboost_json'] + cuda_link_flags
if modules.contains('formats')
  link_flags += '-lbz2'  # Debian has no pkg-config file for it.
endif
foreach dep : libraries
  if dep.type_name() == 'pkgconfig'
    packages += dep
  elif dep.type_name() not in ['internal', 'library'] and dep.name() not in ['boost', 'threads']
    link_flags += dep.partial_dependency(link_args: true)
  endif
endforeach
only_static = get_option('default_library') == 'static'
import('pkgconfig').generate(
  name: 'levada',
  description: 'Asynchronous data pipelines for C++20',
  libraries: ['-L${libdir}', '-llevada', only_static ? link_flags : [], threads],
  libraries_private: only_static ? [] : link_flags,
  requires: only_static ? packages : [],
  requires_private: only_static ? [] : packages,
)

foreach name : ['levada-config.cmake', 'levada-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'version': meson.project_version(),
      'major': meson.project_version().split('.')[0],
      'default_library': get_option('default_library'),
      'libdir': get_option('prefix') / get_option('libdir'),
      'includedir': get_option('prefix') / get_option('includedir'),
    },
    install_dir: get_option('libdir') / 'cmake' / 'levada',
    install_tag: 'devel',
  )
endforeach

if modules.contains('formats')
  subdir('cli')
  if get_option('python').allowed()
    subdir('python')
  endif
endif
