// The casts between float and the 16-bit floats, in integer operations. They round as
// support/half.hpp does, and make no denormal float, on which some processors are slow.
#pragma once

#include <weft/lower/math/quantity.hpp>

namespace weft::detail::spelled {

// The work is done in int32, since x86 compares only signed vectors.
inline constexpr int one_in_exponent = 1 << 23;
inline constexpr int float16_bias_gap = (127 - 15) * one_in_exponent;

constexpr Quantity half_to_float(Program& program, const Quantity& half) {
  Quantity bits = half.bits().to(Type::int32);
  if (half.node().op == Op::reinterpret) {
    // A result that was only just rounded need not be packed and unpacked. Nothing below looks at
    // the upper 16 bits.
    const ExprNode& packed = program[half.node().value()];
    if (packed.op == Op::cast && program[packed.value()].type == Type::int32) {
      bits = {program, packed.value()};
    }
  }
  if (half.type() == Type::bfloat16) {
    return (bits << 16).as(Type::float32);
  }
  const Quantity rest = (bits & 0x7fff) << 13;
  const Quantity normal = rest + float16_bias_gap;
  const Quantity denormal = (normal + one_in_exponent).as(Type::float32) - 0x1p-14;
  const Quantity large = (rest < 31 * one_in_exponent).picks(normal, normal + float16_bias_gap);
  const Quantity size = (rest < one_in_exponent).picks(denormal.as(Type::int32), large);
  return (size | (bits & 0x8000) << 16).as(Type::float32);
}

/// `bits / 2^count`, rounded to the nearest and on a tie to even.
constexpr Quantity shifted_to_nearest(const Quantity& bits, int count) {
  return (bits + ((1 << (count - 1)) - 1) + (bits >> count & 1)) >> count;
}

constexpr Quantity float_to_half(const Quantity& x, Type type) {
  const Quantity bits = x.as(Type::int32);
  const Quantity size = bits & 0x7fff'ffff;
  const Quantity is_nan = 255 * one_in_exponent < size;
  if (type == Type::bfloat16) {
    return is_nan.picks(bits >> 16 | 0x40, shifted_to_nearest(bits, 16)).to(Type::uint16).as(type);
  }
  // The floats from 0.5 up are spaced as the denormals of float16 are, so the sum does the
  // rounding.
  const Quantity denormal = (size.as(Type::float32) + 0.5).as(Type::int32) - to_bits(0.5F);
  const Quantity normal = shifted_to_nearest(size - float16_bias_gap, 13);
  const Quantity finite = (size < to_bits(0x1p-14F)).picks(denormal, normal);
  const Quantity rest = is_nan.picks(0x7e00, (size < to_bits(0x1p16F)).picks(finite, 0x7c00));
  return (rest | (bits >> 16 & 0x8000)).to(Type::uint16).as(type);
}

}  // namespace weft::detail::spelled
