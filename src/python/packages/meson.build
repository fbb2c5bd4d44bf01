# Whoever runs pip sees only the last lines of a failed build. So this names every library that is
# missing at once, as Debian does, before the modules look for them one by one.
missing_packages = []
foreach feature, headers : {
  'formats': {
    'liburing.h': 'liburing-dev',
    'fmt/format.h': 'libfmt-dev',
    'isa-l.h': 'libisal-dev',
    'zstd.h': 'libzstd-dev',
    'bzlib.h': 'libbz2-dev',
    'lzma.h': 'liblzma-dev',
    'lz4frame.h': 'liblz4-dev',
    'zip.h': 'libzip-dev',
    'simdjson.h': 'libsimdjson-dev',
    'protozero/pbf_reader.hpp': 'libprotozero-dev',
    'CLI/CLI.hpp': 'libcli11-dev',
  },
  'parquet': {'snappy.h': 'libsnappy-dev', 'brotli/decode.h': 'libbrotli-dev'},
  'remote': {
    'curl/curl.h': 'libcurl4-openssl-dev',
    'openssl/ssl.h': 'libssl-dev',
    'pugixml.hpp': 'libpugixml-dev',
  },
  'image': {
    'jpeglib.h': 'libjpeg-dev',
    'spng.h': 'libspng-dev',
    'webp/demux.h': 'libwebp-dev',
    'hwy/highway.h': 'libhwy-dev',
  },
}
  foreach header, package : get_option(feature).enabled() ? headers : {}
    if not compiler.has_header(header)
      missing_packages += package
    endif
  endforeach
endforeach
if not dependency('boost', version: '>=1.81', modules: ['json'], required: false).found()
  missing_packages += 'libboost-json-dev'
endif
if not find_program('pkg-config', 'pkgconf', required: false).found()
  missing_packages += 'pkg-config'
endif
python = import('python').find_installation(get_option('python_program'), pure: false)
if not import('fs').exists(python.get_path('include') / 'Python.h')
  missing_packages += 'python3-dev'
endif

if missing_packages.length() > 0
  error(
    'Levada needs system packages that are missing. On Debian and Ubuntu:\n\n  apt install',
    ' '.join(missing_packages),
    missing_packages.contains('libboost-json-dev')
      ? '\n\nBoost must be 1.81 or later, so on Debian 12 install libboost-json1.81-dev instead.'
      : '',
  )
endif
