// Each operation of the IR on single values.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <string_view>
#include <type_traits>

#include <weft/ir/expr.hpp>
#include <weft/support/compiler.hpp>
#include <weft/support/integer.hpp>
#include <weft/target/target.hpp>

WEFT_IEEE_BEGIN

namespace weft::detail::inline WEFT_ISA {

/// The C++ type in which the walker holds a value. A 16-bit float is only moved, and is its bits.
template <Type type>
using Carried = Native<carried_type(type)>;

/// Arithmetic on this wraps, and is not promoted to `int`.
template <std::integral T>
using Wrapping = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <Type to, class From>
WEFT_INLINE Native<to> convert_scalar(From value) {
  using To = Native<to>;
  if constexpr (to == Type::boolean) {
    return value != From{};
  } else if constexpr (std::floating_point<From> && is_integer(to)) {
    constexpr To min = std::numeric_limits<To>::min();
    constexpr To max = std::numeric_limits<To>::max();
    constexpr To half_of_limit = (max / 2) + 1;
    constexpr From limit = 2 * static_cast<From>(half_of_limit);
    if (value >= static_cast<From>(min)) {
      return value < limit ? static_cast<To>(value) : max;
    }
    return value < 0 ? min : To{0};
  } else {
    return static_cast<To>(value);
  }
}

template <class T>
WEFT_INLINE T negate_scalar(T value) {
  if constexpr (std::floating_point<T>) {
    return -value;
  } else {
    return static_cast<T>(0 - static_cast<Wrapping<T>>(value));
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
    return a != b;
  }
}

/// The operators as C++ has them. Serves vectors too.
template <Op op, class T>
WEFT_INLINE T plain_arithmetic(const T& a, const T& b) {
  if constexpr (op == Op::add) {
    return a + b;
  } else if constexpr (op == Op::sub) {
    return a - b;
  } else if constexpr (op == Op::mul) {
    return a * b;
  } else if constexpr (op == Op::bit_and) {
    return a & b;
  } else if constexpr (op == Op::bit_or) {
    return a | b;
  } else if constexpr (op == Op::bit_xor) {
    return a ^ b;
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

template <Op op, std::unsigned_integral T>
WEFT_INLINE T divide(T a, T b) {
  if (b == 0) {
    return 0;
  }
  return op == Op::div || op == Op::floor_div ? a / b : a % b;
}

template <Op op, std::integral T>
WEFT_INLINE T shift(T value, T count) {
  constexpr Wrapping<T> last = (8 * sizeof(T)) - 1;
  const Wrapping<T> steps{static_cast<std::make_unsigned_t<T>>(count)};
  if constexpr (op == Op::shift_left) {
    return steps > last ? T{0} : static_cast<T>(static_cast<Wrapping<T>>(value) << steps);
  } else if constexpr (std::is_signed_v<T>) {
    return static_cast<T>(value >> (steps > last ? last : steps));
  } else {
    return steps > last ? T{0} : static_cast<T>(value >> steps);
  }
}

template <Op op, class T>
WEFT_INLINE T scalar_arithmetic(T a, T b) {
  if constexpr (op == Op::min || op == Op::max) {
    // Only `b` needs a test for NaN. That folds for a constant, and no accumulator waits for it.
    const bool b_wins = op == Op::min ? b < a : b > a;
    const T chosen = b_wins ? b : a;
    if constexpr (std::floating_point<T>) {
      return __builtin_isnan(b) ? b : chosen;
    } else {
      return chosen;
    }
  } else if constexpr (std::floating_point<T>) {
    return plain_arithmetic<op>(a, b);
  } else if constexpr (is_division(op)) {
    return static_cast<T>(divide<op>(+a, +b));
  } else if constexpr (op == Op::shift_left || op == Op::shift_right) {
    return shift<op>(a, b);
  } else {
    return static_cast<T>(
        plain_arithmetic<op>(static_cast<Wrapping<T>>(a), static_cast<Wrapping<T>>(b)));
  }
}

WEFT_INLINE float fused_multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
WEFT_INLINE double fused_multiply_add(double a, double b, double c) {
  return __builtin_fma(a, b, c);
}

/// Hides a value from the compiler, which would work out `sin(1)` or `pow(x, 2)` in its own way.
template <std::floating_point T>
WEFT_INLINE T opaque(T value) {
  const volatile T hidden = value;
  return hidden;
}

/// An infinity or a NaN. Under -ffast-math, clang drops the code that it sees take one, even as the
/// identity of a maximum.
template <std::floating_point T>
WEFT_INLINE T non_finite(std::int64_t bits) {
#ifdef __clang__
  __asm__("" : "+r"(bits));
#endif
  return __builtin_bit_cast(T, static_cast<Native<integer_type(sizeof(T), false)>>(bits));
}

template <Math function, std::floating_point T, std::same_as<T>... Second>
WEFT_INLINE T library_math(T first, Second... second) {
#define WEFT_CALL_IF_WANTED(name)                   \
  if constexpr (function == Math::name) {           \
    if constexpr (std::same_as<T, float>) {         \
      return __builtin_##name##f(first, second...); \
    } else {                                        \
      return __builtin_##name(first, second...);    \
    }                                               \
  }
  WEFT_EXPANDED_UNARY_MATH(WEFT_CALL_IF_WANTED)
  WEFT_LIBRARY_UNARY_MATH(WEFT_CALL_IF_WANTED)
  WEFT_BINARY_MATH(WEFT_CALL_IF_WANTED)
  WEFT_CALL_IF_WANTED(sqrt)
#undef WEFT_CALL_IF_WANTED
}

template <Math function, std::floating_point... Operands>
WEFT_INLINE auto scalar_math(Operands... operands) {
  if constexpr (function == Math::rsqrt) {
    return 1 / library_math<Math::sqrt>(operands...);
  } else if constexpr (function == Math::sqrt) {
    return library_math<Math::sqrt>(operands...);
  } else {
    return library_math<function>(opaque(operands)...);
  }
}

[[noreturn, gnu::cold, gnu::noinline]] inline void stop_outside(std::string_view label,
                                                                long long index, long long extent) {
  static_cast<void>(std::fprintf(stderr, "weft: %.*s: index %lld is outside [0, %lld)\n",
                                 static_cast<int>(label.size()), label.data(), index, extent));
  std::abort();
}

}  // namespace weft::detail::inline WEFT_ISA

WEFT_IEEE_END
