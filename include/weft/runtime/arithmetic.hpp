// The interpreter's arithmetic: each operation of the IR, on values that are held as 64 bits. It
// shares no code with the simplifier or the walker, so that it can serve as an oracle for them.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <weft/ir/expr.hpp>
#include <weft/ir/literal.hpp>
#include <weft/support/compiler.hpp>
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

WEFT_IEEE_BEGIN

// Under -ffast-math, clang would approximate the functions of <cmath>, so their builtins are
// called.
namespace exact {

__extension__ using Wide = __int128;

/// Narrows an exact result to `type`. Integer data wraps, but an index that overflows is a fault.
inline std::int64_t narrow(Type type, Wide value) {
  if (type == Type::index && value != static_cast<std::int64_t>(value)) {
    fault({"an index overflows 64 bits"});
  }
  return wrap(type, static_cast<std::int64_t>(value));
}

/// The value of an integer.
inline Wide widen(Type type, std::int64_t bits) {
  return type == Type::uint64 ? Wide{from_bits<std::uint64_t>(bits)} : Wide{bits};
}

/// The 16-bit floats are reached by way of `float`.
template <class N>
  requires std::is_arithmetic_v<N>
std::int64_t rounded(Type to, N number) {
  if (to == Type::float64) {
    return to_bits(static_cast<double>(number));
  }
  const auto single = static_cast<float>(number);
  if (to == Type::float32) {
    return to_bits(single);
  }
  return nearest_half(to, single);
}

/// Returns `function(values...)`. The 16-bit floats are worked on as `float`.
template <class Function, std::same_as<std::int64_t>... Bits>
std::int64_t on_floats(Type type, const Function& function, Bits... bits) {
  if (type == Type::float64) {
    return to_bits(function(from_bits<double>(bits)...));
  }
  if (type == Type::float32) {
    return to_bits(function(from_bits<float>(bits)...));
  }
  return rounded(type, function(static_cast<float>(real_of(type, bits))...));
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
      return b != b || b < a ? b : a;
    case Op::max:
      return b != b || b > a ? b : a;
    default:
      return a / b;
  }
}

inline Wide divide(Op op, Wide a, Wide b) {
  if (b == 0) {
    return 0;
  }
  const bool rounds_down = op == Op::floor_div || op == Op::floor_mod;
  const bool was_rounded_up = a % b != 0 && (a < 0) != (b < 0);
  const Wide quotient = (a / b) - (rounds_down && was_rounded_up ? 1 : 0);
  return op == Op::div || op == Op::floor_div ? quotient : a - (quotient * b);
}

inline Wide bitwise(Op op, Type type, Wide a, Wide b) {
  const int width = 8 * size_of(type);
  const int count = b < 0 || b > width ? width : static_cast<int>(b);
  switch (op) {
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    case Op::bit_xor:
      return a ^ b;
    default:
      return op == Op::shift_left ? a << count : a >> count;
  }
}

/// `type` is that of the operands.
inline std::int64_t binary(Op op, Type type, std::int64_t a, std::int64_t b) {
  if (is_float(type)) {
    return is_comparison(op)
               ? to_bits(compare(op, real_of(type, a), real_of(type, b)))
               : on_floats(type, [&](auto x, auto y) { return calculate(op, x, y); }, a, b);
  }
  // Two unsigned factors could overflow even a `Wide`, and signed ones give the same low bits.
  const Wide x = op == Op::mul ? a : widen(type, a);
  const Wide y = op == Op::mul ? b : widen(type, b);
  if (is_comparison(op)) {
    return to_bits(compare(op, x, y));
  }
  if (is_bitwise(op)) {
    return narrow(type, bitwise(op, type, x, y));
  }
  return narrow(type, is_division(op) ? divide(op, x, y) : calculate(op, x, y));
}

inline std::int64_t negate(Type type, std::int64_t a) {
  return is_float(type) ? a ^ (INT64_MIN >> (64 - 8 * size_of(type))) : narrow(type, -Wide{a});
}

#define WEFT_LIBRARY_CALL(name, ...)           \
  [&] {                                        \
    if constexpr (std::same_as<T, float>) {    \
      return __builtin_##name##f(__VA_ARGS__); \
    } else {                                   \
      return __builtin_##name(__VA_ARGS__);    \
    }                                          \
  }()

inline std::int64_t fused(Type type, std::int64_t a, std::int64_t b, std::int64_t c) {
  return on_floats(
      type, []<class T>(T x, T y, T z) { return WEFT_LIBRARY_CALL(fma, x, y, z); }, a, b, c);
}

template <std::floating_point T>
T library_function(Math function, T a, T b) {
#define WEFT_UNARY_CASE(name) \
  case Math::name:            \
    return WEFT_LIBRARY_CALL(name, a);
#define WEFT_BINARY_CASE(name) \
  case Math::name:             \
    return WEFT_LIBRARY_CALL(name, a, b);
  switch (function) {
    WEFT_EXPANDED_UNARY_MATH(WEFT_UNARY_CASE)
    WEFT_LIBRARY_UNARY_MATH(WEFT_UNARY_CASE)
    WEFT_BINARY_MATH(WEFT_BINARY_CASE)
    default:
      return function == Math::sqrt ? WEFT_LIBRARY_CALL(sqrt, a) : 1 / WEFT_LIBRARY_CALL(sqrt, a);
  }
#undef WEFT_UNARY_CASE
#undef WEFT_BINARY_CASE
#undef WEFT_LIBRARY_CALL
}

/// As the C library has it. A function of one argument ignores `b`.
inline std::int64_t math(Math function, Type type, std::int64_t a, std::int64_t b = 0) {
  return on_floats(type, [&](auto x, auto y) { return library_function(function, x, y); }, a, b);
}

inline std::int64_t saturate(Type to, double value) {
  if (is_nan(value)) {
    return 0;
  }
  const Wide count = Wide{1} << (8 * size_of(to));
  const Wide least = is_unsigned(to) ? 0 : -count / 2;
  const auto whole = static_cast<Wide>(std::clamp(value, -0x1p64, 0x1p64));
  return static_cast<std::int64_t>(std::clamp(whole, least, least + count - 1));
}

inline std::int64_t convert(Type to, Type from, std::int64_t bits) {
  if (to == from) {
    return bits;
  }
  if (to == Type::boolean) {
    return to_bits(is_float(from) ? real_of(from, bits) != 0 : bits != 0);
  }
  if (is_float(from)) {
    return is_float(to) ? rounded(to, real_of(from, bits)) : saturate(to, real_of(from, bits));
  }
  if (is_float(to)) {
    return from == Type::uint64 ? rounded(to, from_bits<std::uint64_t>(bits)) : rounded(to, bits);
  }
  return wrap(to, bits);
}

/// Requires: the bits are those of a type of the same size.
inline std::int64_t reinterpret(Type to, std::int64_t bits) { return wrap(to, bits); }

/// `dot_pairs` or `dot_quads`.
inline std::int64_t dot(Op op, std::int64_t a, std::int64_t b, std::int64_t total) {
  if (op == Op::dot_pairs) {
    total += wrap(Type::int16, a) * wrap(Type::int16, b) + (a >> 16) * (b >> 16);
  } else {
    for (int shift = 0; shift < 32; shift += 8) {
      total += wrap(Type::uint8, a >> shift) * wrap(Type::int8, b >> shift);
    }
  }
  return wrap(Type::int32, total);
}

}  // namespace exact

WEFT_IEEE_END

}  // namespace weft::detail
