compiler.has_header('protozero/pbf_reader.hpp', required: true)
needs = [
  dependency('libisal', include_type: 'system'),
  dependency('libzstd', include_type: 'system'),
  dependency('simdjson', include_type: 'system'),
]
sources = files()
subdir('writing')
