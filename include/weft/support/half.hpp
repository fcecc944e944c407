// The two 16-bit floating-point types, as values that a C++ program can hold.
#pragma once

#include <concepts>
#include <cstdint>

namespace weft {
namespace detail {

/// `value / 2^count`, rounded to the nearest and on a tie to even. Requires: 0 < `count` < 32.
constexpr std::uint32_t shift_to_nearest(std::uint32_t value, std::uint32_t count) {
  return (value + (1U << (count - 1)) - 1 + (value >> count & 1U)) >> count;
}

/// A float with `ExponentBits` of exponent. It converts to and from `float`, and has no arithmetic
/// of its own.
template <int ExponentBits>
class Half {
 public:
  Half() = default;

  /// Rounds to the nearest, by way of `float`.
  template <std::convertible_to<float> N>
  constexpr explicit Half(N number) : bits_(narrow(static_cast<float>(number))) {}

  static constexpr Half from_bits(std::uint16_t bits) { return __builtin_bit_cast(Half, bits); }
  constexpr std::uint16_t bits() const { return bits_; }

  // NOLINTNEXTLINE(google-explicit-constructor): nothing is lost.
  constexpr operator float() const {
    const std::uint32_t sign = (bits_ & 0x8000U) << 16U;
    std::uint32_t rest = (bits_ & 0x7fffU) << dropped;
    if (bias_gap != 0 && rest >= infinity << dropped) {
      rest |= float_infinity;
    } else if (bias_gap != 0 && rest < one_in_exponent) {
      rest = __builtin_bit_cast(std::uint32_t, static_cast<float>(rest >> dropped) * 0x1p-24F);
    } else {
      rest += bias_gap;
    }
    return __builtin_bit_cast(float, sign | rest);
  }

 private:
  static constexpr std::uint32_t one_in_exponent = 1U << 23U;
  static constexpr std::uint32_t float_infinity = 255 * one_in_exponent;
  static constexpr std::uint32_t dropped = 8 + ExponentBits;  ///< Of the fraction of a `float`
  static constexpr std::uint32_t infinity = ((1U << ExponentBits) - 1) << (23 - dropped);
  static constexpr std::uint32_t bias_gap = (128 - (1U << (ExponentBits - 1))) * one_in_exponent;

  static constexpr std::uint16_t narrow(float value) {
    const auto bits = __builtin_bit_cast(std::uint32_t, value);
    const std::uint32_t size = bits & 0x7fff'ffffU;
    std::uint32_t rest = 0;
    if (size > float_infinity) {
      rest = infinity | 1U << (22 - dropped);
    } else if (size >= bias_gap + one_in_exponent || bias_gap == 0) {
      rest = shift_to_nearest(size - bias_gap, dropped);
      rest = rest < infinity ? rest : infinity;
    } else if (const std::uint32_t count = dropped + 1 + (bias_gap >> 23U) - (size >> 23U);
               count < 32) {
      rest = shift_to_nearest(size % one_in_exponent + one_in_exponent, count);
    }
    return static_cast<std::uint16_t>((bits >> 16U & 0x8000U) | rest);
  }

  std::uint16_t bits_;
};

}  // namespace detail

/// IEEE binary16.
using float16 = detail::Half<5>;

/// The upper half of a `float`.
using bfloat16 = detail::Half<8>;

namespace detail {

template <class T>
concept HalfFloat = std::same_as<T, float16> || std::same_as<T, bfloat16>;

template <class T>
concept AnyFloat = std::same_as<T, float> || std::same_as<T, double> || HalfFloat<T>;

}  // namespace detail
}  // namespace weft
