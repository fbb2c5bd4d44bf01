needs = []
has_image = true
foreach name : ['libjpeg', 'spng', 'libwebp', 'libwebpdemux', 'libhwy']
  needs += dependency(name, required: get_option('image'), include_type: 'system')
  has_image = has_image and needs[-1].found()
endforeach

if has_image
  # A fused multiply and add rounds differently, so the pixels would depend on the processor.
  needs += declare_dependency(compile_args: '-ffp-contract=off')
  sources = files(
    'contact_sheet.cpp',
    'decode.cpp',
    'exif.cpp',
    'framing.cpp',
    'huffman.cpp',
    'image_file.cpp',
    'jpeg.cpp',
    'png.cpp',
    'render.cpp',
    'resize.cpp',
    'settings.cpp',
    'tensor_writer.cpp',
    'webp.cpp',
    'weights.cpp',
    'kernels.cpp',
  )
else
  needs = []
  sources = files('absent.cpp')
endif
