#pragma once

// The files named *_names.cpp use every public name, as a user's program would. They are compiled
// and linked but not run. Add to them, and change no line that is released.

#include <chrono>
#include <cstdint>
#include <iostream>
#include <string>
#include <type_traits>
#include <vector>

#include <levada/levada.hpp>

namespace user {

using namespace std::chrono_literals;

template <class... T>
void use(const T&... /*values*/) {}

/// Each of `values` must be a `T`.
template <class T, class... Given>
void are(const Given&... /*values*/) {
  static_assert((std::is_same_v<T, Given> && ...));
}

}  // namespace user
