// Random numbers that are the same with every compiler and standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include <weft/support/hash.hpp>

namespace harness {

class Random {
 public:
  constexpr explicit Random(std::uint64_t seed) : state_(weft::detail::mix(seed, 0)) {}

  constexpr int below(int count) {
    state_ = weft::detail::mix(state_, 1);
    return static_cast<int>(state_ % static_cast<std::uint64_t>(count));
  }

  /// Both ends are included.
  constexpr int between(int low, int high) { return low + below(high - low + 1); }
  constexpr bool one_in(int count) { return below(count) == 0; }

  template <class T>
  constexpr T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  template <class T>
  constexpr T pick(const std::vector<T>& choices) {
    return choices[below(static_cast<int>(choices.size()))];
  }

 private:
  std::uint64_t state_;
};

}  // namespace harness
