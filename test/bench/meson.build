# Peers that may be missing. A benchmark finds oneTBB by LEVADA_HAS_TBB, and Go by LEVADA_GO_PEER.
tbb_peer = dependency('tbb', required: false, include_type: 'system')
tbb_peer = declare_dependency(
  dependencies: tbb_peer,
  compile_args: tbb_peer.found() ? ['-DLEVADA_HAS_TBB'] : [],
)
go = find_program('go', required: false)
peers = []
peer_env = {'LEVADA_BENCH_SOURCES': meson.current_source_dir()}
if go.found()
  go_peer = custom_target(
    input: 'channel.go',
    output: 'channel_go',
    command: [go, 'build', '-o', '@OUTPUT@', '@INPUT@'],
    env: {'GOCACHE': meson.current_build_dir() / 'go-cache'},
  )
  peer_env += {'LEVADA_GO_PEER': go_peer.full_path()}
  peers += go_peer
endif

# Each benchmark is one file, NAME.cpp, and runs with `meson test --benchmark`. Its settings:
#   args      its arguments
#   formats   true if it needs the formats module
#   needs     libraries beyond Levada, Boost and fmt; it is left out if one is not found
benchmarks = {
  'bounds': {'formats': true},
  'direct_reads': {'formats': true, 'needs': [dependency('liburing', include_type: 'system')]},
  'files': {'formats': true},
  'gather': {},
  'images': {'formats': true},
  'loop_frames': {},
  'parquet': {'formats': true},
  'programs': {'formats': true},
  'scaling': {'formats': true},
  'stages': {'needs': [tbb_peer]},
  'wide_tables': {'formats': true},
  'channel': {'needs': [tbb_peer]},
}
if modules.contains('formats') and has_remote and has_parquet
  servers = declare_dependency(
    sources: files('../remote/loopback_server.cpp', '../remote/object_server.cpp', '../remote/real_servers.cpp'),
    dependencies: dependency('libcurl', include_type: 'system'),
  )
  benchmarks += {'remote': {'needs': [servers]}}
endif
if get_option('python').allowed()
  benchmarks += {'python': {'formats': true}}
  peer_env += {'PYTHONPATH': python_path}
  peers += python_package
endif
if cuda_runtime.found()
  kernel = declare_dependency(sources: kernel_compiler.process('to_device.cu'))
  benchmarks += {'to_device': {'needs': [cuda_runtime, kernel]}}
endif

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
    benchmark(
      name,
      program,
      args: bench.get('args', []),
      env: peer_env,
      depends: peers,
      timeout: 600,
      verbose: true,
    )
  endif
endforeach

benchmark(
  'compile_time',
  find_program('python3'),
  args: ['-B', files('compile_time.py'), meson.project_source_root() / 'include', compiler.cmd_array()],
  verbose: true,
)
