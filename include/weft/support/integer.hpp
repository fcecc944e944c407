// Integer arithmetic with Weft's semantics, shared by constant folding and by kernels.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <weft/support/compiler.hpp>

namespace weft::detail {

template <std::signed_integral T>
WEFT_INLINE constexpr T wrapping_add(T a, T b) {
  using Unsigned = std::make_unsigned_t<T>;
  return static_cast<T>(static_cast<Unsigned>(a) + static_cast<Unsigned>(b));
}

template <std::signed_integral T>
WEFT_INLINE constexpr T wrapping_sub(T a, T b) {
  using Unsigned = std::make_unsigned_t<T>;
  return static_cast<T>(static_cast<Unsigned>(a) - static_cast<Unsigned>(b));
}

template <std::signed_integral T>
WEFT_INLINE constexpr T wrapping_mul(T a, T b) {
  using Unsigned = std::make_unsigned_t<T>;
  return static_cast<T>(static_cast<Unsigned>(a) * static_cast<Unsigned>(b));
}

/// Rounds towards zero. Division by zero gives 0, and `MIN / -1` wraps.
template <std::signed_integral T>
WEFT_INLINE constexpr T truncating_div(T a, T b) {
  if (b == 0) {
    return 0;
  }
  return b == -1 ? wrapping_sub(T{0}, a) : a / b;
}

template <std::signed_integral T>
WEFT_INLINE constexpr T truncating_mod(T a, T b) {
  return b == 0 || b == -1 ? 0 : a % b;
}

/// Rounds down. Division by zero gives 0, and `MIN / -1` wraps.
template <std::signed_integral T>
WEFT_INLINE constexpr T floor_div(T a, T b) {
  if (b > 0) {
    const T sign = a >> (8 * sizeof(T) - 1);  // A branch might be copied into a hot loop.
    return sign ^ ((sign ^ a) / b);
  }
  return truncating_div(a, b) - (truncating_mod(a, b) > 0 ? 1 : 0);
}

/// Has the sign of `b`.
template <std::signed_integral T>
WEFT_INLINE constexpr T floor_mod(T a, T b) {
  const T remainder = truncating_mod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

// WEFT_OVERFLOWS(add, a, b, into), or with mul, wraps the result into `into` and says whether that
// changed it. It is a macro because each call counts against the limits of constant evaluation.
#ifdef __NVCC__  // Its builtins are not constant.
#define WEFT_OVERFLOWS(operation, a, b, into) operation##_overflows(a, b, into)
#else
#define WEFT_OVERFLOWS(operation, a, b, into) __builtin_##operation##_overflow(a, b, &(into))
#endif

constexpr bool add_overflows(std::int64_t a, std::int64_t b, std::int64_t& into) {
  into = wrapping_add(a, b);
  return (into < a) != (b < 0);
}

constexpr bool mul_overflows(std::int64_t a, std::int64_t b, std::int64_t& into) {
  into = wrapping_mul(a, b);
  return b == -1 ? a == INT64_MIN : b != 0 && into / b != a;
}

// <algorithm> and <numeric> cost more to parse than these three are worth.
constexpr std::int64_t lesser(std::int64_t a, std::int64_t b) { return a < b ? a : b; }
constexpr std::int64_t greater(std::int64_t a, std::int64_t b) { return a > b ? a : b; }

/// Requires: `positive` > 0.
constexpr std::int64_t common_divisor(std::int64_t any, std::int64_t positive) {
  while (any != 0) {
    const std::int64_t remainder = positive % any;
    positive = any;
    any = remainder < 0 ? -remainder : remainder;
  }
  return positive < 0 ? -positive : positive;
}

}  // namespace weft::detail
