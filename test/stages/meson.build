sources = files(
  'arrow_test.cpp',
  'calls_test.cpp',
  'checkpoint_test.cpp',
  'conformance_test.cpp',
  'cost_conformance_test.cpp',
  'deep_checkpoint_test.cpp',
  'depth_test.cpp',
  'describe_test.cpp',
  'drain_test.cpp',
  'error_test.cpp',
  'forged_test.cpp',
  'held_out_test.cpp',
  'lanes_test.cpp',
  'leaving_test.cpp',
  'live_test.cpp',
  'memory_test.cpp',
  'mix_test.cpp',
  'order_test.cpp',
  'padding_test.cpp',
  'ragged_test.cpp',
  'resume_cost_test.cpp',
  'service_test.cpp',
  'stages_test.cpp',
  'state_test.cpp',
  'stats_test.cpp',
  'models/element_subjects.cpp',
  'models/grouping_subjects.cpp',
  'models/joining_subjects.cpp',
  'models/order_subjects.cpp',
  'models/ragged_subjects.cpp',
  'models/record_subjects.cpp',
  'models/subjects.cpp',
)
if modules.contains('formats')
  sources += files('soak_test.cpp', '../remote/loopback_server.cpp', '../remote/object_server.cpp')
  needs += declare_dependency(
    compile_args: [
      '-DLEVADA_HAS_FORMATS',
      '-DLEVADA_HAS_IMAGE=@0@'.format(has_image),
      '-DLEVADA_HAS_PARQUET=@0@'.format(has_parquet),
      '-DLEVADA_HAS_REMOTE=@0@'.format(has_remote),
    ],
  )
  if has_image
    sources += files('../image/sample_images.cpp')
    foreach name : ['libjpeg', 'spng', 'libwebp']
      needs += dependency(name, include_type: 'system')
    endforeach
  endif
endif

test(
  'stages_mistakes',
  find_program('mistakes_test.sh'),
  args: [files('mistakes.cpp'), compiler.cmd_array(), '-I', meson.project_source_root() / 'include'],
  suite: 'stages',
  timeout: 600,
)

# As system headers, in which a compiler is the least willing to warn.
test(
  'stages_mistaken_views',
  find_program('mistakes_test.sh'),
  args: [
    files('mistakes_with_views.cpp'),
    compiler.cmd_array(),
    '-isystem',
    meson.project_source_root() / 'include',
  ],
  suite: 'stages',
  timeout: 600,
)
