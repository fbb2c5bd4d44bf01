# Each example is one file, NAME.cpp, and runs as a test in the suite "examples". Its settings:
#   args      the arguments of that test, which runs in this folder of the build
#   formats   true if it needs the formats module
#   data      a folder without which it is built but not run; also puts it in the suite "training"
#   needs     libraries beyond Levada, such as `boost` for Asio
examples = {
}

foreach name, example : examples
  if example.get('formats', false) and not modules.contains('formats')
    continue
  endif
  program = executable(name, name + '.cpp', dependencies: [levada_dep, example.get('needs', [])])
  if import('fs').is_dir(example.get('data', '.'))
    test(
      name,
      program,
      args: example.get('args', []),
      workdir: meson.current_build_dir(),
      suite: 'data' in example ? ['examples', 'training'] : 'examples',
      timeout: 600,
    )
  endif
endforeach
