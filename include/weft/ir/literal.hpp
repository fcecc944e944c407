// C++ numbers, and the constants that they become beside an expression.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>

#include <weft/ir/range.hpp>
#include <weft/ir/type.hpp>
#include <weft/support/text.hpp>

namespace weft::detail {

template <class T>
concept Number = Element<T>;

/// The type that a number takes when no expression gives it one.
template <Number N>
using DefaultType = Native<type_of<N>>;

struct Converted {
  std::int64_t bits;
  bool exact;  ///< A float may be rounded, and counts as exact.
};

// Infinities and NaNs are made and recognised as bits, since under -ffast-math the C++ compiler
// takes it that no float is one.

/// The bits of a float without its sign.
constexpr std::int64_t magnitude_bits(Type type, std::int64_t bits) {
  return bits & (INT64_MAX >> (64 - (8 * size_of(type))));
}

constexpr std::int64_t infinity_bits(Type type, bool is_negative = false) {
  const std::int64_t exponent = magnitude_bits(type, -(std::int64_t{1} << fraction_bits(type)));
  return is_negative ? exponent | ~magnitude_bits(type, -1) : exponent;
}

constexpr std::int64_t nan_bits(Type type) {
  return infinity_bits(type) | std::int64_t{1} << (fraction_bits(type) - 1);
}

constexpr bool is_infinite(Type type, std::int64_t bits) {
  return magnitude_bits(type, bits) == infinity_bits(type);
}

constexpr bool is_finite(Type type, std::int64_t bits) {
  return magnitude_bits(type, bits) < infinity_bits(type);
}

constexpr bool is_nan(Type type, std::int64_t bits) {
  return magnitude_bits(type, bits) > infinity_bits(type);
}

constexpr bool is_finite(double value) { return is_finite(Type::float64, to_bits(value)); }
constexpr bool is_nan(double value) { return is_nan(Type::float64, to_bits(value)); }

/// Two cases are spelled out. Constant evaluation rejects a conversion that overflows, and under
/// -Ofast the processor flushes a subnormal result.
template <class N>
  requires std::is_arithmetic_v<N>
constexpr float round_to_float(N number) {
  if constexpr (std::same_as<N, double>) {
    constexpr double rounds_to_infinity = 0x1.ffffffp127;
    if (number == number && (number >= rounds_to_infinity || number <= -rounds_to_infinity)) {
      return from_bits<float>(infinity_bits(Type::float32, number < 0));
    }
    if (const auto size = from_bits<double>(magnitude_bits(Type::float64, to_bits(number)));
        size < 0x1p-126) {
      // The last place of this sum is that of a subnormal float.
      const std::int64_t units = to_bits(size + 0x1p-97) - to_bits(0x1p-97);
      return from_bits<float>(to_bits(number) < 0 ? units | INT32_MIN : units);
    }
  }
  return static_cast<float>(number);
}

/// A float in a name: a short decimal where that is exact, and else its bits. No two are alike.
constexpr Text spell_real(Type type, std::int64_t bits) {
  const double value = real_of(type, bits);
  const bool is_plain = size_of(type) >= 4 && value == value && value < 1e6 && value > -1e6 &&
                        (value != 0 || bits == 0);
  for (std::int64_t unit = 10; is_plain && unit <= 1'000'000'000; unit *= 10) {
    const double size = value < 0 ? -value : value;
    const auto digits = static_cast<std::int64_t>(((size * static_cast<double>(2 * unit)) + 1) / 2);
    const double back = static_cast<double>(digits) / static_cast<double>(unit);
    if ((type == Type::float32 ? static_cast<float>(back) : back) == size) {
      const Text fraction{unit + (digits % unit)};
      return {value < 0 ? "-" : "", digits / unit, ".", fraction.view().substr(1),
              type == Type::float32 ? "f" : ""};
    }
  }
  return {name_of(type), "#", bits};
}

/// A number whose C++ type is known only at run time.
class Literal {
 public:
  constexpr Literal() = default;

  template <Number N>
  constexpr explicit Literal(N number) : type_(type_of<N>), bits_(to_bits(number)) {}

  /// The type that it has on its own.
  constexpr Type type() const { return type_; }

  constexpr Converted as(Type wanted) const {
    if (wanted == type_) {
      return {bits_, true};
    }
    if (is_float(wanted)) {
      return {as_float(wanted), true};
    }
    if (wanted == Type::boolean) {
      return {to_bits(is_float(type_) ? real_of(type_, bits_) != 0 : bits_ != 0), false};
    }
    return is_float(type_) ? whole(real_of(type_, bits_), wanted)
                           : fitted(bits_, type_ == Type::uint64 && bits_ < 0, wanted);
  }

 private:
  /// With `is_huge`, the bits are those of a `uint64_t` that no other type holds.
  static constexpr Converted fitted(std::int64_t bits, bool is_huge, Type wanted) {
    const bool exact =
        wanted == Type::uint64 ? is_huge || bits >= 0 : !is_huge && wrap(wanted, bits) == bits;
    return {exact ? bits : 0, exact};
  }

  static constexpr Converted whole(double value, Type wanted) {
    if (value != value || value < -0x1p63 || value >= 0x1p64) {
      return {0, false};
    }
    if (value >= 0x1p63) {
      return fitted(to_bits(static_cast<std::uint64_t>(value)), true, wanted);
    }
    const auto bits = static_cast<std::int64_t>(value);
    return static_cast<double>(bits) == value ? fitted(bits, false, wanted) : Converted{0, false};
  }

  /// It stands before its use, or clang would not have it yet in constant evaluation.
  template <Number N>
  static constexpr std::int64_t rounded(N number, Type wanted) {
    if (wanted == Type::float64) {
      return to_bits(static_cast<double>(number));
    }
    const float single = round_to_float(number);
    if (wanted == Type::float32) {
      return to_bits(single);
    }
    return nearest_half(wanted, single);
  }

  constexpr std::int64_t as_float(Type wanted) const {
    if (is_float(type_) && is_infinite(type_, bits_)) {
      return infinity_bits(wanted, bits_ < 0);
    }
    if (is_float(type_)) {
      return rounded(real_of(type_, bits_), wanted);
    }
    return type_ == Type::uint64 ? rounded(from_bits<std::uint64_t>(bits_), wanted)
                                 : rounded(bits_, wanted);
  }

  Type type_ = Type::int32;
  std::int64_t bits_ = 0;
};

/// The constant that no value of `type` is below, or with `highest`, above.
constexpr std::int64_t extreme_of(Type type, bool highest) {
  if (is_float(type)) {
    return infinity_bits(type, !highest);
  }
  if (type == Type::uint64) {
    return highest ? -1 : 0;
  }
  return highest ? range_of(type).max : range_of(type).min;
}

}  // namespace weft::detail
