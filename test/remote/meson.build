if has_remote
  stored_cache = meson.project_source_root() / 'test/released/v1/cache'
  needs = [
    dependency('libcurl', include_type: 'system'),
    dependency('libcrypto', include_type: 'system'),
    declare_dependency(compile_args: '-DLEVADA_STORED_CACHE="@0@"'.format(stored_cache)),
  ]
  sources = files(
    'cache_test.cpp',
    'credentials_test.cpp',
    'failures_test.cpp',
    'http_test.cpp',
    'loopback_server.cpp',
    'object_server.cpp',
    'real_servers.cpp',
    'real_servers_test.cpp',
    'upload_test.cpp',
  )
  test(
    'remote_command',
    find_program('urls_test.py'),
    args: levada_command,
    suite: 'cli',
    timeout: 600,
  )
else
  sources = files('absent_test.cpp')
endif
