test(
  'cli',
  find_program('command_test.py'),
  args: levada_command,
  suite: 'cli',
  timeout: 600,
)
