same_chains = executable('same_chains', 'same_chains.cpp', dependencies: levada_dep)
test(
  'python',
  python,
  args: ['-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', meson.current_source_dir(),
         files('../released/python_test.py')],
  env: {'PYTHONPATH': python_path, 'LEVADA_SAME_CHAINS': same_chains.full_path()},
  depends: [python_package, same_chains],
  suite: 'python',
  timeout: 1800,
)
