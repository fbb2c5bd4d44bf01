if has_image
  foreach name : ['libjpeg', 'spng', 'libwebp', 'libhwy']
    needs += dependency(name, include_type: 'system')
  endforeach
  sources = files('decode_test.cpp', 'read_test.cpp', 'sample_images.cpp', 'stage_test.cpp')
  test(
    'image_peers',
    find_program('pillow_test.py'),
    args: levada_command,
    suite: 'peers',
    timeout: 600,
  )
else
  sources = files('absent_test.cpp')
endif
