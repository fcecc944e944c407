// Indices from data, as lookups in registers and as gathers.
#include <cstdint>
#include <string>
#include <vector>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;
using harness::Lowered;

namespace {

constexpr auto n = dim("n");
constexpr auto m = dim("m");
constexpr auto keys = placeholder<std::uint8_t>("keys", n);
constexpr auto places = placeholder<std::int32_t>("places", n);

/// out[i] = table[min(keys[i], entries - 1)], vectorized.
template <class T>
AnyPlan look_up(int entries) {
  return [=](Schedule& s) {
    const auto table = placeholder<T>("table", entries);
    const auto out = compute(
        "out", shape(n), [=](auto i) { return table(min(cast<IndexType>(keys(i)), entries - 1)); });
    s.args(keys, table, out);
    s[out].vectorize(s[out].axis(0));
  };
}

/// Mixes two neighbouring pixels at a place from data, vectorized across the pixels.
template <class T>
AnyPlan resample(int channels) {
  return [=](Schedule& s) {
    const auto in = placeholder<T>("in", m, channels);
    const auto out = compute("out", shape(n, channels), [=](auto i, auto c) {
      const auto left = clamp(cast<IndexType>(places(i)), 0, m - 2);
      return sqrt(cast<float>(in(left, c)) * cast<float>(in(left, c))) -
             cast<float>(in(left + 1, c));
    });
    s.args(places, in, out);
    s[out].vectorize(s[out].axis(0)).unroll(s[out].axis(1));
  };
}

}  // namespace

TEST_CASE("a small table of bytes is looked up in registers, whatever its size") {
  for (const Target& target : {cpu::sse4(), cpu::neon(), cpu::avx2(), cpu::avx512_vbmi()}) {
    for (const int entries : {2, 9, 16, 17, 33, 100, 128}) {
      INFO(entries << " in " << target.vector_bytes << " bytes");
      const Lowered lowered(look_up<std::int8_t>(entries), target);
      CHECK_THAT(lowered.text(), says("lookup_") && !says("per_lane"));
      CHECK(lowered.is_right({{"n", 131}}, harness::any_bits));
    }
  }
  CHECK_THAT(Lowered(look_up<std::uint8_t>(256)).text(), says("table[240 : 16]"));
}

TEMPLATE_TEST_CASE("a small table of wider elements is too", "", std::int16_t, float, double) {
  for (const int entries : {3, 8, 29}) {
    const Lowered lowered(look_up<TestType>(entries), cpu::avx512());
    CHECK_THAT(lowered.text(), says("lookup_"));
    CHECK(lowered.is_right({{"n", 70}}, harness::any_bits));
  }
}

TEMPLATE_TEST_CASE("with VBMI, a curve for 10 bits is looked up in registers", "", std::int16_t,
                   std::uint16_t) {
  for (const int entries : {257, 700, 1024}) {
    const auto levels = placeholder<TestType>("levels", n);
    const auto curve = placeholder<std::uint8_t>("curve", entries);
    const auto out = compute("out", shape(n), [=](auto i) {
      return curve(clamp(cast<IndexType>(levels(i) >> 5), 0, entries - 1));
    });
    const AnyPlan plan = [=](Schedule& s) {
      s.args(levels, curve, out);
      s[out].vectorize(s[out].axis(0));
    };
    const Lowered lowered(plan, cpu::avx512_vbmi());
    CHECK_THAT(lowered.text(), says("lookup_u8") && says(": 32]"));
    CHECK(lowered.is_right({{"n", 531}}, harness::any_bits));
    CHECK(Lowered(plan).is_right({{"n", 531}}, harness::any_bits));
  }
}

TEST_CASE("a loop that only gathers stays scalar") {
  CHECK_THAT(Lowered(look_up<float>(256)).text(), !says(" : "));
}

TEST_CASE("a table is not read in full where only a guard keeps the index inside it") {
  const Lowered lowered([](Schedule& s) {
    const auto table = placeholder<std::uint8_t>("table", 20);
    const auto out = compute("out", shape(n), [=](auto i) {
      const auto key = cast<IndexType>(keys(i));
      return select(key < 20, table(key), 0);
    });
    s.args(keys, table, out);
    s[out].vectorize(s[out].axis(0));
  });
  CHECK(lowered.is_right({{"n", 100}}, harness::any_bits));
}

TEMPLATE_TEST_CASE("the channels of a pixel share a gather, which stays inside its buffer", "",
                   std::uint8_t, std::int16_t, float) {
  for (const Target& target : {cpu::neon(), cpu::avx2(), cpu::avx512()}) {
    for (int channels = 1; channels <= 4; ++channels) {
      INFO(channels << " in " << target.vector_bytes << " bytes");
      const Lowered lowered(resample<TestType>(channels), target);
      CHECK_THAT(lowered.dense_path(), says(" at ") && !says("per_lane"));
      for (const int pixels : {2, 3, 7}) {
        CHECK(lowered.is_right({{"n", 70}, {"m", pixels}}, harness::dense));
      }
      CHECK(lowered.is_right({{"n", 70}, {"m", 5}}));
    }
  }
}

TEST_CASE("with AVX2, runs of 8 bytes are gathered so that no word crosses a block") {
  const Lowered lowered(resample<std::uint8_t>(3), cpu::avx2());
  CHECK_THAT(lowered.dense_path(), says("[0 2 8 10 4 6 12 14]") && !says("[0 2 4 6 8 10 12 14]"));
}

TEST_CASE("coordinates of any size are clamped before they lose their high bits") {
  static constexpr auto image = placeholder<float>("image", m, m);
  static constexpr auto xs = placeholder<float>("xs", n);
  static constexpr auto ys = placeholder<std::uint32_t>("ys", n);
  const AnyPlan plan = [](Schedule& s) {
    const auto out = compute("out", shape(n), [](auto i) {
      const auto x = clamp(cast<IndexType>(xs(i)), 0, m - 1);
      const auto y = clamp(cast<IndexType>(ys(i)), 0, m - 1);
      return exp(image(y, x) * 0.0F) * image(y, min(x + 1, m - 1));
    });
    s.args(image, xs, ys, out);
    s[out].vectorize(s[out].axis(0));
  };
  CHECK_THAT(Lowered(plan).text(), says(" at "));
  const std::vector<float> pixels{1, 2, 3, 4, 5, 6, 7, 8, 9};
  const std::vector<float> x{-1e30F, 1e30F, 0x1p32F, 0.5F, 1, 2, -0x1p31F, 0x1p31F};
  const std::vector<std::uint32_t> y{0, 1, 0x80000000, 0xffffffff, 2, 0, 1, 3};
  std::vector<float> out(8);
  interpret(plan, cpu::avx2())(view(pixels, 3, 3), view(x), view(y), view(out));
  CHECK(out == std::vector<float>{2, 6, 9, 8, 9, 3, 5, 9});
}

TEST_CASE("a row that is chosen by data is still read in dense vectors") {
  const Lowered lowered([](Schedule& s) {
    const auto rows = placeholder<float>("rows", m, n, 2);
    const auto out = compute("out", shape(n, n), [=](auto y, auto x) {
      return rows(clamp(cast<IndexType>(places(y)), 0, m - 1), x, 1);
    });
    s.args(places, rows, out);
    s[out].vectorize(s[out].axis(1));
  });
  CHECK_THAT(lowered.text(), says("shuffle") && !says("per_lane"));
  CHECK(lowered.is_right({{"n", 19}, {"m", 4}}, harness::dense));
}

TEST_CASE("a coordinate is rounded alike in an index and in its weight") {
  // Rounded twice, 10 * 0.7 - 6 is 1. Rounded once, it is just below that.
  const AnyPlan plan = [](Schedule& s) {
    const auto ramp = placeholder<float>("ramp", 4);
    const auto scale = scalar<float>("scale");
    const auto out = compute("out", shape(n), [=](auto i) {
      const auto x = cast<float>(i) * scale + -6.0F;
      const auto left = clamp(cast<IndexType>(floor(x)), 0, 2);
      const auto weight = x - floor(x);
      return ramp(left) * (1 - weight) + ramp(left + 1) * weight + cast<float>(left);
    });
    s.args(ramp, scale, out);
    s[out].vectorize(s[out].axis(0));
  };
  CHECK_THAT(Lowered(plan).text(), !says("per_lane(i.lane, float(min"));
  const std::vector<float> ramp{0, 1, 2, 3};
  for (const Target& target : {cpu::avx2(), cpu::avx512()}) {
    std::vector<float> out(12);
    interpret(plan, target)(view(ramp), 0.7F, view(out));
    CHECK(out[10] == 2);
  }
}

TEST_CASE("a column of scratch is not looked up, since its other columns may be unwritten") {
  const Lowered lowered([](Schedule& s) {
    const auto table =
        compute("table", shape(2, 8), [](auto row, auto x) { return cast<std::uint8_t>(row + x); });
    const auto out = compute("out", shape(3, n), [=](auto x, auto i) {
      return table(min(cast<IndexType>(keys(i)), 1), x);
    });
    s.args(keys, out);
    s[table].storage_align(s[table].axis(0), 8, 0);
    s[out].vectorize(s[out].axis(1));
  });
  CHECK(lowered.is_right({{"n", 40}}, harness::any_bits));
}
