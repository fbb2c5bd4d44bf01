sources = files(
  'device_test.cpp',
  'rotation_test.cpp',
)
if cuda_runtime.found()
  sources += files('streams_test.cpp')
  needs = [cuda_runtime]
endif

# The fake runtime takes the place of the toolkit's, which a shared library has already bound.
if cuda_runtime.found() and get_option('default_library') == 'static'
  fake_runtime = declare_dependency(
    sources: 'fake_runtime.cpp',
    dependencies: [test_dep, cuda_runtime.partial_dependency(compile_args: true)],
  )
  test(
    'cuda_rules',
    executable('rules_test', 'rules_test.cpp', dependencies: fake_runtime, link_whole: test_main),
    args: report,
    suite: 'cuda',
    timeout: 600,
  )
  test(
    'sum_on_a_fake_gpu',
    executable(
      'sum_on_a_fake_gpu',
      ['fake_kernel.cpp', '../../examples/sum_on_gpu.cpp'],
      dependencies: fake_runtime,
    ),
    args: '1',
    suite: ['cuda', 'examples'],
    timeout: 600,
  )
endif
