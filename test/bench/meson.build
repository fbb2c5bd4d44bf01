# Each benchmark is one file, NAME.cpp, and runs with `meson test --benchmark`. Its settings:
#   args      its arguments
#   formats   true if it needs the formats module
#   needs     libraries beyond Levada, Boost and fmt; it is left out if one is not found
benchmarks = {
  'direct_reads': {'needs': [dependency('liburing', include_type: 'system')]},
  'gather': {},
}

foreach name, bench : benchmarks
  needs = bench.get('needs', [])
  possible = modules.contains('formats') or not bench.get('formats', false)
  foreach dep : needs
    possible = possible and dep.found()
  endforeach
  if possible
    program = executable(
      name,
      name + '.cpp',
      dependencies: [levada_dep, boost, fmt, needs],
      include_directories: [include_directories('..'), private_include],
      build_by_default: false,
    )
    benchmark(name, program, args: bench.get('args', []), timeout: 600, verbose: true)
  endif
endforeach
