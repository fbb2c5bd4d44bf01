project(
  'levada',
  'cpp',
  version: '0.1.0',
  license: 'BSL-1.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=release', 'default_library=static'],
)

compiler = meson.get_compiler('cpp')

subdir('src')
if not meson.is_subproject()
  subdir('test')
  subdir('examples')
endif
