// The casts between float and the 16-bit floats, in integer operations. They round as
// support/half.hpp does, and make no denormal float, on which some processors are slow. Those of
// float16 are also the recipes of instructions, so a NaN becomes quiet and keeps its payload.
#pragma once

#include <weft/arith/quantity.hpp>

namespace weft::detail::expansions {

// The work is done in int32, since x86 compares only signed vectors.
inline constexpr int one_in_exponent = 1 << 23;
inline constexpr int quiet_bit = 1 << 22;
inline constexpr int float16_bias_gap = (127 - 15) * one_in_exponent;
inline constexpr int float16_fraction_gap = 23 - 10;  ///< The fraction bits that only a float has

// Bit patterns of the 16-bit floats.
inline constexpr int half_sign = 0x8000;
inline constexpr int float16_infinity = 0x7c00;
inline constexpr int float16_nan = 0x7e00;

/// `bits` is an int32, of which the low 16 bits count.
constexpr Quantity float16_bits_to_float(const Quantity& bits) {
  const Quantity rest = (bits & (half_sign - 1)) << float16_fraction_gap;
  const Quantity normal = rest + float16_bias_gap;
  const Quantity denormal = (normal + one_in_exponent).as(Type::float32) - 0x1p-14;
  const Quantity infinite = normal + float16_bias_gap;
  const Quantity special = (31 * one_in_exponent < rest).picks(infinite | quiet_bit, infinite);
  const Quantity large = (rest < 31 * one_in_exponent).picks(normal, special);
  const Quantity magnitude = (rest < one_in_exponent).picks(denormal.as(Type::int32), large);
  return (magnitude | (bits & half_sign) << 16).as(Type::float32);
}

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
  return float16_bits_to_float(bits);
}

/// `bits`, raised so that dropping its last `count` rounds to the nearest, and on a tie to even.
constexpr Quantity raised_to_round(const Quantity& bits, int count) {
  return bits + ((1 << (count - 1)) - 1) + (bits >> count & 1);
}

constexpr Quantity float_to_float16_bits(const Quantity& x) {
  const Quantity bits = x.as(Type::int32);
  const Quantity magnitude = bits & 0x7fff'ffff;
  const Quantity is_nan = 255 * one_in_exponent < magnitude;
  // The floats from 0.5 up are spaced as the denormals of float16 are, so the sum does the
  // rounding.
  const Quantity denormal = (magnitude.as(Type::float32) + 0.5).as(Type::int32) - to_bits(0.5F);
  const Quantity normal =
      raised_to_round(magnitude - float16_bias_gap, float16_fraction_gap) >> float16_fraction_gap;
  const Quantity finite = (magnitude < to_bits(0x1p-14F)).picks(denormal, normal);
  const Quantity nan = (magnitude >> float16_fraction_gap & (half_sign - 1)) | float16_nan;
  const Quantity rest =
      is_nan.picks(nan, (magnitude < to_bits(0x1p16F)).picks(finite, float16_infinity));
  return (rest | (bits >> 16 & half_sign)).to(Type::uint16);
}

constexpr Quantity float_to_half(const Quantity& x, Type type) {
  if (type == Type::float16) {
    return float_to_float16_bits(x).as(type);
  }
  const Quantity bits = x.as(Type::int32);
  const Quantity raised = x.equals(x).picks(raised_to_round(bits, 16), bits | quiet_bit);
  return (raised >> 16).to(Type::uint16).as(type);
}

}  // namespace weft::detail::expansions
