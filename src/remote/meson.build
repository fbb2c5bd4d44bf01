feature = get_option('remote')
needs = [
  dependency('libcurl', version: '>=7.87', required: feature, include_type: 'system'),
  dependency('openssl', version: '>=3', required: feature, include_type: 'system'),
  dependency('pugixml', required: feature, include_type: 'system'),
]
has_remote = needs[0].found() and needs[1].found() and needs[2].found()

if has_remote
  needs += dependency('libisal', include_type: 'system')
  sources = files(
    'cache.cpp',
    'client.cpp',
    'connections.cpp',
    'http.cpp',
    'object_source.cpp',
    'signature.cpp',
    'spelling.cpp',
    'storage.cpp',
    'transfer.cpp',
    'trust.cpp',
    's3/config.cpp',
    's3/credential_process.cpp',
    's3/credentials.cpp',
    's3/service.cpp',
    's3/upload.cpp',
  )
else
  needs = []
  sources = files('absent.cpp')
endif
