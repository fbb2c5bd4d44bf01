boost_test = dependency('boost', modules: ['unit_test_framework'], include_type: 'system')
test_dep = declare_dependency(
  dependencies: [levada_dep, boost_test, fmt],
  include_directories: [include_directories('.'), private_include],
  compile_args: '-DBOOST_TEST_DYN_LINK',
)
# main.cpp is first, since in a unity build it must be the first to include Boost.Test.
test_main = static_library(
  'test_main',
  ['support/main.cpp', 'support/levada_test.cpp'],
  dependencies: test_dep,
)

# A unity build reads the headers once anyway, and GCC's precompiled headers are huge.
precompiled = compiler.get_id() == 'clang' ? ['support/precompiled.hpp'] : []

# These run twice: on the I/O back end that the runtime chooses, and on its fallback.
modules_with_io = ['io', 'runtime', 'formats', 'program']
report = ['--report_level=short', '--color_output=no']

# One program and one suite for each module, and one for what releases have promised.
foreach module : modules + (modules.contains('formats') ? ['released'] : [])
  needs = []
  subdir(module)
  if sources.length() > 0
    separate = module in get_option('separate') or get_option('unity') == 'off'
    program = executable(
      module + '_test',
      sources,
      dependencies: [test_dep, needs],
      link_whole: test_main,
      override_options: separate ? ['unity=off'] : [],
      cpp_pch: separate ? precompiled : [],
      cpp_args: compiler.get_supported_arguments('-fpch-instantiate-templates'),
    )
    test(module, program, args: report, suite: module, timeout: 600)
    if module in modules_with_io
      test(
        module + '_on_threads',
        program,
        args: report,
        env: {'LEVADA_IO': 'threads'},
        suite: module,
        timeout: 600,
      )
    endif
  endif
endforeach

if modules.contains('formats')
  subdir('cli')
  if get_option('python').allowed()
    subdir('python')
  endif
endif
subdir('bench')
if compiler.get_id() == 'clang' and modules.contains('formats') and has_parquet and has_image
  subdir('fuzz')
endif
