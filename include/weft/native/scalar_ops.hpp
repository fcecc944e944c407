// Each operation of the IR on single values.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>

#include <weft/ir/expr.hpp>
#include <weft/support/compiler.hpp>
#include <weft/support/integer.hpp>
#include <weft/target/target.hpp>

namespace weft::detail::inline WEFT_ISA {

template <Type to, class From>
WEFT_INLINE Native<to> convert_scalar(From value) {
  using To = Native<to>;
  if constexpr (to == Type::boolean) {
    return value != From{};
  } else if constexpr (std::floating_point<From> && is_integer(to)) {
    constexpr To min = std::numeric_limits<To>::min();
    constexpr To max = std::numeric_limits<To>::max();
    if (value >= static_cast<From>(min)) {
      return value < -static_cast<From>(min) ? static_cast<To>(value) : max;
    }
    return value < 0 ? min : 0;
  } else {
    return static_cast<To>(value);
  }
}

template <class T>
WEFT_INLINE T negate_scalar(T value) {
  if constexpr (std::floating_point<T>) {
    return -value;
  } else {
    return wrapping_sub(T{0}, value);
  }
}

/// Serves vectors too.
template <Op op, class T>
WEFT_INLINE auto compare(const T& a, const T& b) {
  if constexpr (op == Op::less) {
    return a < b;
  } else if constexpr (op == Op::less_equal) {
    return a <= b;
  } else if constexpr (op == Op::equal) {
    return a == b;
  } else {
    return !(a == b);  // Some xsimd versions have a `!=` that is false for NaN.
  }
}

/// The four operations as C++ has them. Serves vectors too.
template <Op op, class T>
WEFT_INLINE T plain_arithmetic(const T& a, const T& b) {
  if constexpr (op == Op::add) {
    return a + b;
  } else if constexpr (op == Op::sub) {
    return a - b;
  } else if constexpr (op == Op::mul) {
    return a * b;
  } else {
    return a / b;
  }
}

template <Op op, std::signed_integral T>
WEFT_INLINE T divide(T a, T b) {
  if constexpr (op == Op::div) {
    return truncating_div(a, b);
  } else if constexpr (op == Op::mod) {
    return truncating_mod(a, b);
  } else if (__builtin_constant_p(b) && b > 0 && (b & (b - 1)) == 0) {
    return op == Op::floor_div ? a >> __builtin_ctzll(static_cast<std::uint64_t>(b)) : a & (b - 1);
  } else {
    return op == Op::floor_div ? floor_div(a, b) : floor_mod(a, b);
  }
}

template <Op op, class T>
WEFT_INLINE T scalar_arithmetic(T a, T b) {
  if constexpr (op == Op::min || op == Op::max) {
    const bool a_wins = op == Op::min ? a < b : a > b;
    const T chosen = a_wins ? a : b;
    if constexpr (std::floating_point<T>) {
      return __builtin_isnan(a) ? a : chosen;
    } else {
      return chosen;
    }
  } else if constexpr (std::floating_point<T>) {
    return plain_arithmetic<op>(a, b);
  } else if constexpr (op == Op::add) {
    return wrapping_add(a, b);
  } else if constexpr (op == Op::sub) {
    return wrapping_sub(a, b);
  } else if constexpr (op == Op::mul) {
    return wrapping_mul(a, b);
  } else {
    return divide<op>(a, b);
  }
}

WEFT_INLINE float fused_multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
WEFT_INLINE double fused_multiply_add(double a, double b, double c) {
  return __builtin_fma(a, b, c);
}

}  // namespace weft::detail::inline WEFT_ISA
