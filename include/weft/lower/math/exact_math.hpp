// The maths functions whose results are exact, in plain operations on float or double, so that they
// vectorize on any target. For a float:
//
//   fabs(x)  →  bits(x) & 0x7fffffff
//   rint(x)  →  copysign(|x| < 2²³ ? |x| + 2²³ - 2²³ : |x|, x)
//
// Floats from 2²³ up are integers, so adding 2²³ rounds to one, and subtracting it again is exact.
#pragma once

#include <cstdint>

#include <weft/arith/quantity.hpp>

namespace weft::detail::expansions {

/// The least number from which floats of `type` are 1 apart.
constexpr std::uint64_t unit_spacing(Type type) { return std::uint64_t{1} << fraction_bits(type); }

constexpr std::uint64_t sign_bit(Type type) { return std::uint64_t{1} << (8 * size_of(type) - 1); }

constexpr Quantity fabs(const Quantity& x) {
  return (x.bits() & (sign_bit(x.type()) - 1)).as(x.type());
}

/// Requires: the sign bit of `magnitude` is clear.
constexpr Quantity with_sign_of(const Quantity& magnitude, const Quantity& x) {
  return (magnitude.bits() | (x.bits() & sign_bit(x.type()))).as(x.type());
}

constexpr Quantity copysign(const Quantity& x, const Quantity& sign) {
  return with_sign_of(fabs(x), sign);
}

/// A NaN loses to a number, and -0 is below +0.
constexpr Quantity fmin_or_fmax(Math function, const Quantity& a, const Quantity& b) {
  const bool least = function == Math::fmin;
  const Quantity tie = (least ? a.bits() | b.bits() : a.bits() & b.bits()).as(a.type());
  const Quantity b_wins = least ? b < a : a < b;
  const Quantity winner = a.equals(b).picks(tie, b_wins.picks(b, a));
  return a.equals(a).picks(winner, b);
}

/// Rounds to the nearest integer, and on a tie to even. Requires: `magnitude` is not negative.
constexpr Quantity round_to_even(const Quantity& magnitude) {
  const std::uint64_t big = unit_spacing(magnitude.type());
  return (magnitude < big).picks(magnitude + big - big, magnitude);
}

constexpr Quantity round_down(const Quantity& magnitude) {
  const Quantity nearest = round_to_even(magnitude);
  return (magnitude < nearest).picks(nearest - 1, nearest);
}

constexpr Quantity rint(const Quantity& x) { return with_sign_of(round_to_even(fabs(x)), x); }
constexpr Quantity trunc(const Quantity& x) { return with_sign_of(round_down(fabs(x)), x); }

constexpr Quantity floor(const Quantity& x) {
  const Quantity nearest = rint(x);
  return (x < nearest).picks(nearest - 1, nearest);
}

constexpr Quantity ceil(const Quantity& x) { return -floor(-x); }

constexpr Quantity round(const Quantity& x) {
  const Quantity magnitude = fabs(x);
  const Quantity whole = round_down(magnitude);
  return with_sign_of((0.5 <= magnitude - whole).picks(whole + 1, whole), x);
}

}  // namespace weft::detail::expansions
