fashion_mnist = '/usr/share/datasets/fashion-mnist'

# Each example is one file, NAME.cpp, and runs as a test in the suite "examples". Its settings:
#   args      the arguments of that test, which runs in this folder of the build
#   formats   true if it needs the formats module
#   data      a folder without which it is built but not run; also puts it in the suite "training"
#   needs     libraries beyond Levada, such as `boost` for Asio
#   library   what it links in place of all of Levada
#   script    runs as the test instead, and gets the program's path before `args`
examples = {
  'asio_server': {'needs': boost, 'script': files('../test/runtime/asio_server_test.sh')},
  'batch_requests': {},
  'channels': {},
  'chat_fine_tuning': {'formats': true, 'script': files('../test/stages/chat_fine_tuning_test.py')},
  'connector': {},
  'write_shards': {'formats': true, 'args': ['shards']},
  'edit_program': {'formats': true, 'args': files('programs/text_to_buckets.json', 'programs/sentences.txt')},
  'first_chain': {},
  'language_model_input': {},
  'own_format': {'formats': true, 'args': ['readings.bin']},
  'own_planned_format': {'formats': true, 'args': ['numbers.bin']},
  'own_stage': {},
  'own_storage': {'formats': true},
  'ship_logs': {'formats': true, 'needs': boost, 'script': files('../test/formats/ship_logs_test.py')},
  'tee_pipe': {'formats': true, 'script': files('../test/formats/tee_pipe_test.sh')},
  'two_sinks': {'formats': true, 'needs': boost, 'script': files('../test/formats/two_sinks_test.py')},
  'tutorial': {'formats': true},
  'train_mnist': {
    'formats': true,
    'library': levada_for_demo,
    'data': fashion_mnist,
    'args': [fashion_mnist, '1'],
  },
  'overlapping_loop': {},
  'recurrent_network': {},
  'padding': {'formats': true, 'args': files('../docs/reference/ragged-batches.md')},
}
if cuda_runtime.found()
  kernel = declare_dependency(sources: kernel_compiler.process('sum_on_gpu.cu'))
  examples += {'sum_on_gpu': {'needs': [cuda_runtime, kernel]}}
endif

if modules.contains('formats') and has_image
  examples += {'image_batches': {'script': files('../test/image/image_batches_test.sh')}}
endif

if modules.contains('formats') and has_parquet
  examples += {'tables': {}}
endif

sqlite = dependency('sqlite3', required: false, include_type: 'system')
if sqlite.found()
  examples += {'sqlite_cursor': {'needs': sqlite}}
endif

mpi = dependency('mpi', language: 'cpp', required: get_option('mpi'), include_type: 'system')
mpi_test = files('../test/runtime/train_mpi_test.sh')
if mpi.found()
  without_bindings = declare_dependency(compile_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'])
  examples += {
    'train_mpi': {
      'formats': true,
      'needs': [mpi, without_bindings],
      'data': fashion_mnist,
      'args': [fashion_mnist],
      'script': mpi_test,
    },
  }
else
  test('train_mpi', find_program(mpi_test), suite: ['examples', 'training'])  # Reports a skip.
endif

sentencepiece = dependency('sentencepiece', required: false, include_type: 'system')
pretrain_test = files('../test/stages/pretrain_input_test.py')
if mpi.found() and sentencepiece.found()
  examples += {
    'pretrain_input': {
      'formats': true,
      'needs': [mpi, without_bindings, sentencepiece],
      'data': '.',  # Its test writes its own.
      'script': pretrain_test,
    },
  }
else
  test('pretrain_input', find_program(pretrain_test), suite: ['examples', 'training'])
endif

foreach name, example : examples
  if example.get('formats', false) and not modules.contains('formats')
    continue
  endif
  program = executable(
    name,
    name + '.cpp',
    dependencies: [example.get('library', levada_dep), example.get('needs', [])],
  )
  if import('fs').is_dir(example.get('data', '.'))
    test(
      name,
      'script' in example ? find_program(example['script']) : program,
      args: ['script' in example ? program : [], example.get('args', [])],
      workdir: meson.current_build_dir(),
      suite: 'data' in example ? ['examples', 'training'] : 'examples',
      timeout: 600,
    )
  endif
endforeach
