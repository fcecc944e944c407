// Data for compiled kernels. Each array is allocated to its exact size, so ASan guards both ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace harness {

/// `size` elements, the one at `i` being `function(i)`.
template <class T>
std::vector<T> tabulate(std::int64_t size, const auto& function) {
  std::vector<T> values(static_cast<std::size_t>(size));
  for (std::int64_t i = 0; i < size; ++i) {
    values[i] = static_cast<T>(function(i));
  }
  return values;
}

/// Small whole numbers, which sum exactly in any order.
template <class T>
std::vector<T> numbers(std::int64_t size) {
  return tabulate<T>(size, [=](std::int64_t i) { return (i * i * 7 + i + size) % 13 - 6; });
}

/// An output in which an element left unwritten shows.
template <class T>
std::vector<T> poison(std::int64_t size) {
  return std::vector<T>(static_cast<std::size_t>(size), static_cast<T>(-987'654));
}

}  // namespace harness
