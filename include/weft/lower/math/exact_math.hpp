// The maths functions whose results are exact, in plain operations on float or double.
#pragma once

#include <cstdint>

#include <weft/lower/math/quantity.hpp>

namespace weft::detail::spelled {

/// The least number from which floats of `type` are 1 apart.
constexpr std::uint64_t unit_spacing(Type type) { return std::uint64_t{1} << fraction_bits(type); }

constexpr std::uint64_t sign_bit(Type type) { return std::uint64_t{1} << (8 * size_of(type) - 1); }

constexpr Quantity fabs(const Quantity& x) {
  return (x.bits() & (sign_bit(x.type()) - 1)).as(x.type());
}

/// Requires: the sign bit of `size` is clear.
constexpr Quantity with_sign_of(const Quantity& size, const Quantity& x) {
  return (size.bits() | (x.bits() & sign_bit(x.type()))).as(x.type());
}

constexpr Quantity copysign(const Quantity& x, const Quantity& sign) {
  return with_sign_of(fabs(x), sign);
}

/// A NaN loses to a number, and -0 is below +0.
constexpr Quantity fmin_or_fmax(Math function, const Quantity& a, const Quantity& b) {
  const bool least = function == Math::fmin;
  const Quantity tie = (least ? a.bits() | b.bits() : a.bits() & b.bits()).as(a.type());
  const Quantity winner = a.equals(b).picks(tie, (least ? b < a : a < b).picks(b, a));
  return a.equals(a).picks(winner, b);
}

/// Requires: `size` is not negative.
constexpr Quantity nearest_whole(const Quantity& size) {
  const std::uint64_t big = unit_spacing(size.type());
  return (size < big).picks(size + big - big, size);
}

constexpr Quantity whole_part(const Quantity& size) {
  const Quantity nearest = nearest_whole(size);
  return (size < nearest).picks(nearest - 1, nearest);
}

constexpr Quantity rint(const Quantity& x) { return with_sign_of(nearest_whole(fabs(x)), x); }
constexpr Quantity trunc(const Quantity& x) { return with_sign_of(whole_part(fabs(x)), x); }

constexpr Quantity floor(const Quantity& x) {
  const Quantity nearest = rint(x);
  return (x < nearest).picks(nearest - 1, nearest);
}

constexpr Quantity ceil(const Quantity& x) { return -floor(-x); }

constexpr Quantity round(const Quantity& x) {
  const Quantity size = fabs(x);
  const Quantity whole = whole_part(size);
  return with_sign_of((0.5 <= size - whole).picks(whole + 1, whole), x);
}

}  // namespace weft::detail::spelled
