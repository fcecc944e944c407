// Each operation of the IR on values kept as bits. It is written apart from the simplifier's and
// the walker's arithmetic, so that it can check them.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>

#include <weft/ir/expr.hpp>
#include <weft/support/error.hpp>

namespace weft::detail {

inline std::int64_t load_bits(Type type, const void* address) {
  return with_native_type(type, [&]<class T>(T value) {
    std::memcpy(&value, address, sizeof(T));
    return to_bits(value);
  });
}

inline void store_bits(Type type, void* address, std::int64_t bits) {
  with_native_type(type, [&]<class T>(T) {
    const T value = from_bits<T>(bits);
    std::memcpy(address, &value, sizeof(T));
  });
}

[[noreturn, gnu::cold]] inline void fault(TextPieces cause) { throw Fault(join(cause)); }

namespace exact {

__extension__ using Wide = __int128;

/// Data wraps. An index must not need to.
inline std::int64_t narrow(Type type, Wide value) {
  if (type == Type::index && value != static_cast<std::int64_t>(value)) {
    fault({"an index overflows 64 bits"});
  }
  return type == Type::int32 ? static_cast<std::int32_t>(value) : static_cast<std::int64_t>(value);
}

template <class T>
bool compare(Op op, T a, T b) {
  if (op == Op::less || op == Op::less_equal) {
    return op == Op::less ? a < b : a <= b;
  }
  return (a == b) == (op == Op::equal);
}

template <class T>
T calculate(Op op, T a, T b) {
  switch (op) {
    case Op::add:
      return a + b;
    case Op::sub:
      return a - b;
    case Op::mul:
      return a * b;
    case Op::min:
      return a != a || a < b ? a : b;
    case Op::max:
      return a != a || a > b ? a : b;
    default:
      return a / b;
  }
}

inline Wide divide(Op op, Wide a, Wide b) {
  if (b == 0) {
    return 0;
  }
  const bool rounds_down = op == Op::floor_div || op == Op::floor_mod;
  const Wide quotient = (a / b) - (rounds_down && a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  return op == Op::div || op == Op::floor_div ? quotient : a - (quotient * b);
}

template <std::floating_point T>
std::int64_t on_floats(Op op, std::int64_t a, std::int64_t b) {
  const T x = from_bits<T>(a);
  const T y = from_bits<T>(b);
  return is_comparison(op) ? to_bits(compare(op, x, y)) : to_bits(calculate(op, x, y));
}

/// `type` is that of the operands.
inline std::int64_t binary(Op op, Type type, std::int64_t a, std::int64_t b) {
  if (is_float(type)) {
    return type == Type::float32 ? on_floats<float>(op, a, b) : on_floats<double>(op, a, b);
  }
  if (is_comparison(op)) {
    return to_bits(compare(op, a, b));
  }
  const bool divides = op >= Op::div && op <= Op::floor_mod;
  return narrow(type, divides ? divide(op, a, b) : calculate<Wide>(op, a, b));
}

inline std::int64_t negate(Type type, std::int64_t a) {
  if (is_float(type)) {
    return type == Type::float32 ? to_bits(-from_bits<float>(a)) : to_bits(-from_bits<double>(a));
  }
  return narrow(type, -Wide{a});
}

inline std::int64_t fused(Type type, std::int64_t a, std::int64_t b, std::int64_t c) {
  if (type == Type::float32) {
    return to_bits(std::fma(from_bits<float>(a), from_bits<float>(b), from_bits<float>(c)));
  }
  return to_bits(std::fma(from_bits<double>(a), from_bits<double>(b), from_bits<double>(c)));
}

template <std::signed_integral To>
To saturate(double value) {
  constexpr double limit = -static_cast<double>(std::numeric_limits<To>::min());
  if (std::isnan(value) || value >= limit) {
    return std::isnan(value) ? 0 : std::numeric_limits<To>::max();
  }
  return static_cast<To>(std::max(value, -limit));
}

inline std::int64_t convert(Type to, Type from, std::int64_t bits) {
  return with_native_type(from, [&]<class From>(From) {
    return with_native_type(to, [&]<class To>(To) {
      if constexpr (std::floating_point<From> && std::signed_integral<To>) {
        return to_bits(saturate<To>(from_bits<From>(bits)));
      } else {
        return to_bits(static_cast<To>(from_bits<From>(bits)));
      }
    });
  });
}

}  // namespace exact
}  // namespace weft::detail
