cmake_minimum_required(VERSION 3.16)
project(consumer CXX)

find_package(PkgConfig REQUIRED)
pkg_check_modules(levada REQUIRED IMPORTED_TARGET levada>=0.1)

add_executable(consumer consumer.cpp)
target_compile_features(consumer PRIVATE cxx_std_20)
target_link_libraries(consumer PRIVATE PkgConfig::levada)
