sources = files(
  'encoding_test.cpp',
  'fashion_mnist_test.cpp',
  'publishing_test.cpp',
  'resuming_test.cpp',
)
