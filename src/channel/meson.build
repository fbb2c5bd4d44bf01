sources = files(
  'channel.cpp',
  'channel_core.cpp',
  'select_case.cpp',
)
