# A project of a user's. `check.sh` builds it outside the checkout.
project('consumer', 'cpp', default_options: ['cpp_std=c++20'])

levada = dependency('levada', version: '>=0.2')
executable('consumer', 'consumer.cpp', dependencies: levada)
