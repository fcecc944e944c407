// Integer arithmetic in vectors: narrow types, the plain spellings of named functions, and
// division.
#include <cstdint>
#include <limits>
#include <string>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;
using harness::Lowered;

namespace {

constexpr auto n = dim("n");

/// out[i] = T(formula(int32(a[i]), int32(b[i]))), for AVX2. It is checked on values of any size.
template <class T>
std::string vectorized(const auto& formula) {
  const Lowered lowered([=](Schedule& s) {
    const auto a = placeholder<T>("a", n);
    const auto b = placeholder<T>("b", n);
    const auto out = compute("out", shape(n), [=](auto i) {
      return cast<T>(formula(cast<std::int32_t>(a(i)), cast<std::int32_t>(b(i))));
    });
    s.args(a, b, out);
    s[out].vectorize(s[out].axis(0));
  });
  CHECK(lowered.is_right({{"n", 300}}, harness::any_bits));
  return lowered.text();
}

using u8 = std::uint8_t;

}  // namespace

TEST_CASE("arithmetic is done in the narrowest type that gives its result") {
  CHECK_THAT(vectorized<u8>([](auto a, auto b) { return a + b - 3; }),
             says(": 32]") && !says("int16"));
  CHECK_THAT(vectorized<u8>([](auto a, auto b) { return (a * 77 + b * 179) >> 8; }),
             says(": 16]") && !says("int32"));
  CHECK_THAT(vectorized<u8>([](auto a, auto b) { return (a * 77 - b * 100) >> 8; }),
             says("int16(") && !says("int32"));
  CHECK_THAT(vectorized<u8>([](auto a, auto b) { return (a * 78 + b * 180) >> 8; }), says("int32"));
}

TEST_CASE("the plain spellings of the named functions become their instructions") {
  CHECK_THAT(vectorized<u8>([](auto a, auto b) { return min(a + b, 255); }),
             says("saturating_add_u8"));
  CHECK_THAT(vectorized<u8>([](auto a, auto b) { return clamp(a - b, 0, 255); }),
             says("saturating_sub_u8"));
  CHECK_THAT(vectorized<std::int16_t>([](auto a, auto b) { return clamp(a + b, -32768, 32767); }),
             says("saturating_add_i16"));
  CHECK_THAT(vectorized<u8>([](auto a, auto b) { return (a + b + 1) / 2; }), says("average_u8"));
  CHECK_THAT(vectorized<u8>([](auto a, auto b) { return abs(a - b); }), says(": 32]"));
  CHECK_THAT(vectorized<std::int16_t>([](auto a, auto b) { return (a * b) >> 16; }),
             says("multiply_high_i16"));
  CHECK_THAT(vectorized<u8>([](auto a, auto b) { return clamp(a * 3 - b, 0, 255); }),
             says("pack_i16_u8"));
}

TEST_CASE("a sum that is clamped within a narrow type saturates first") {
  CHECK_THAT(vectorized<u8>([](auto a, auto b) { return min(a + b, 254); }),
             says("min(saturating_add_u8(") && !says("int16"));
  CHECK_THAT(vectorized<std::int8_t>([](auto a, auto b) { return clamp(a - b, -100, 27); }),
             says("saturating_sub_i8") && !says("int16"));
}

TEST_CASE("a gain in fixed point stays in 16 bits, and is rounded as it is written") {
  CHECK_THAT(vectorized<u8>([](auto a, auto) { return min((a * 300 + 128) >> 8, 255); }),
             says("multiply_q15_i16") && !says("int32"));
  for (const int weight : {-32768, -23170, -1, 3, 16384, 23170, 32767, 49152}) {
    for (const int shift : {1, 8, 15}) {
      const int half = 1 << (shift - 1);
      CHECK_THAT(
          vectorized<std::int16_t>([=](auto a, auto) { return (a * weight + half) >> shift; }),
          !says("int32"));
      CHECK_THAT(vectorized<std::int16_t>([=](auto a, auto) { return (a * weight) >> shift; }),
                 !says("int32"));
    }
  }
  CHECK_THAT(vectorized<std::int16_t>([](auto a, auto b) { return (a * b + 16384) >> 15; }),
             says("multiply_q15_i16"));
  // This product wraps.
  CHECK_THAT(vectorized<std::int16_t>([](auto a, auto) { return (a * 70001) >> 15; }),
             says("widen_i16_i32"));
}

TEST_CASE("a narrow part of a wide value is computed in its own type") {
  const auto formula = [](auto a, auto b) {
    const auto distance = cast<std::int32_t>(cast<u8>(max(a, b) - min(a, b)));
    return (distance * 40000 + a * 30000) >> 17;
  };
  CHECK_THAT(vectorized<u8>(formula), says("max(t") && !says("broadcast(255)"));
}

TEST_CASE("what only looks like a named function is left alone") {
  CHECK_THAT(vectorized<u8>([](auto a, auto b) { return min(a + b, 256); }), !says("saturating"));
  CHECK_THAT(vectorized<std::int8_t>([](auto a, auto b) { return min(a + b, 127); }),
             !says("saturating"));
  CHECK_THAT(vectorized<std::int8_t>([](auto a, auto b) { return (a + b + 1) / 2; }),
             !says("average"));
}

TEST_CASE("a division by a constant stays in vectors") {
  CHECK_THAT(vectorized<std::int16_t>([](auto a, auto b) { return a / 7 + b % 255; }),
             !says("per_lane"));
  CHECK_THAT(
      vectorized<std::int32_t>([](auto a, auto b) { return floordiv(a, 7) + floormod(b, 10); }),
      !says("per_lane"));
}

TEMPLATE_TEST_CASE("a division by what the lanes share is a multiplication", "", std::uint8_t,
                   std::int8_t, std::uint16_t, std::int16_t, std::uint32_t, std::int32_t) {
  using T = TestType;
  const Lowered lowered([](Schedule& s) {
    const auto a = placeholder<T>("a", n);
    const auto d = placeholder<T>("d", dim("m"));
    const auto out = compute("out", shape(dim("m"), n), [=](auto j, auto i) {
      return (a(i) / d(j)) ^ (a(i) % d(j) * 3) ^ (floordiv(a(i), d(j)) * 5) ^
             (floormod(a(i), d(j)) * 7);
    });
    s.args(a, d, out);
    s[out].vectorize(s[out].axis(1));
  });
  CHECK_THAT(lowered.text(), !says("per_lane"));
  CHECK(lowered.is_right({{"m", 40}, {"n", 40}}, harness::any_bits));
  CHECK(lowered.is_right({{"m", 40}, {"n", 40}}));
}

TEST_CASE("the terms of a sum that have the same weight share one multiplication") {
  const auto in = placeholder<std::uint16_t>("in", n + 3);
  const auto out = compute("out", shape(n), [&](auto i) {
    return in(i) * 7 + in(i + 1) * 11 + in(i + 2) * 11 + in(i + 3) * 7;
  });
  const Lowered lowered([&](Schedule& s) {
    s.args(in, out);
    s[out].vectorize(s[out].split(s[out].axis(0), 16, Tail::masked)[1]);
  });
  CHECK_THAT(lowered.text(), says("(in[i.o * 16 : 16] + in[i.o * 16 + 3 : 16], broadcast(7))"));
  CHECK(lowered.is_right({{"n", 50}}, harness::any_bits));
}
