# Builds liburing as a private static library, for systems that have none.
project(
  'liburing',
  'c',
  version: '2.3',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['warning_level=0', 'werror=false'],
)

# liburing's configure script writes compat.h, to define what old kernel headers lack. The one in
# this overlay defines nothing, and so needs headers that lack nothing.
meson.get_compiler('c').has_header('linux/openat2.h', required: true)

headers = include_directories('src/include', is_system: true)
liburing = static_library(
  'uring',
  ['src/queue.c', 'src/register.c', 'src/setup.c', 'src/syscall.c'],
  include_directories: headers,
  c_args: ['-D_GNU_SOURCE', '-DLIBURING_INTERNAL'],
  gnu_symbol_visibility: 'hidden',
  pic: true,
  override_options: ['unity=off'],
)
liburing_dep = declare_dependency(link_with: liburing, include_directories: headers)
