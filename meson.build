project(
  'levada',
  'cpp',
  version: '0.2.0',
  license: 'BSL-1.0',
  meson_version: '>=1.0.0',
  default_options: [
    'buildtype=release',
    'cpp_std=c++20',
    'default_library=static',
    # Each module is one translation unit, so Boost and the standard library are parsed once.
    'unity=on',
    'unity_size=1000',
    'warning_level=3',
  ],
)

compiler = meson.get_compiler('cpp')

# Levada's own code keeps to the forms that GCC 12 compiles correctly, and needs no reminder.
add_project_arguments('-DLEVADA_NO_COMPILER_NOTE', language: 'cpp')
if get_option('unity') != 'off' and compiler.get_id() == 'gcc'
  # GCC takes a source that a unity file includes for a header, and minds its anonymous namespace.
  add_project_arguments('-Wno-subobject-linkage', language: 'cpp')
endif

if get_option('python').allowed()
  subdir('src/python/packages')
endif
subdir('src')
if get_option('tests').disable_auto_if(meson.is_subproject()).allowed()
  subdir('test')
  subdir('examples')
endif
