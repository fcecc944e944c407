// The interpreter's arithmetic, which all else is held to, against values worked out by hand.
#include <cmath>
#include <cstdint>

#include <weft/runtime/arithmetic.hpp>

#include "harness/catch.hpp"

using namespace weft;
using namespace weft::detail;

TEST_CASE("integers wrap, divide and compare in their own type") {
  CHECK(exact::binary(Op::mul, Type::uint16, 65535, 65535) == 1);
  CHECK(exact::binary(Op::mul, Type::uint64, -1, -1) == 1);
  CHECK(exact::binary(Op::div, Type::int8, -128, -1) == -128);
  CHECK(exact::binary(Op::div, Type::uint64, -1, 2) == INT64_MAX);
  CHECK(exact::binary(Op::mod, Type::uint8, 7, 0) == 0);
  CHECK(exact::binary(Op::less, Type::uint64, 1, -1) == 1);
  CHECK(exact::negate(Type::uint8, 1) == 255);
}

TEST_CASE("a count out of range shifts everything out") {
  CHECK(exact::binary(Op::shift_left, Type::int8, 1, 7) == -128);
  CHECK(exact::binary(Op::shift_left, Type::int32, 1, 32) == 0);
  CHECK(exact::binary(Op::shift_right, Type::int16, -5, -1) == -1);
  CHECK(exact::binary(Op::shift_right, Type::uint64, -1, 63) == 1);
  CHECK(exact::binary(Op::shift_right, Type::uint64, -1, 64) == 0);
}

TEST_CASE("casts saturate, and reach a 16-bit float by way of float") {
  CHECK(exact::convert(Type::uint8, Type::float32, to_bits(300.0F)) == 255);
  CHECK(exact::convert(Type::uint64, Type::float64, to_bits(1e30)) == -1);
  CHECK(exact::convert(Type::uint32, Type::float64, to_bits(-1.0)) == 0);
  CHECK(exact::convert(Type::int16, Type::float16, to_bits(float16(NAN))) == 0);
  CHECK(exact::convert(Type::float64, Type::uint64, -1) == to_bits(0x1p64));
  CHECK(exact::convert(Type::float16, Type::float64, to_bits(2049.0000001)) ==
        to_bits(float16(2048)));
}

TEST_CASE("16-bit floats are worked on as float, and rounded") {
  const auto half = [](float value) { return to_bits(bfloat16(value)); };
  CHECK(exact::binary(Op::add, Type::bfloat16, half(256), half(1)) == half(256));
  CHECK(exact::negate(Type::bfloat16, half(2)) == half(-2));
  CHECK(exact::math(Math::rsqrt, Type::bfloat16, half(4)) == half(0.5F));
  CHECK(exact::math(Math::pow, Type::bfloat16, half(3), half(2)) == half(9));
}
