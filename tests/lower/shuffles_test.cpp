// Strided, reversed and repeated accesses, as dense accesses and shuffles.
#include <cstdint>
#include <string>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;
using harness::Lowered;

namespace {

constexpr auto n = dim("n");
constexpr Target targets[] = {cpu::sse4(), cpu::neon(), cpu::avx2(), cpu::avx512(),
                              cpu::avx512_vbmi()};

/// Lengths on both sides of a vector of bytes, in dense arrays and in padded ones.
void check_values(const Lowered& lowered) {
  for (const int length : {0, 3, 64, 71}) {
    CHECK(lowered.is_right({{"n", length}}, harness::dense));
  }
  CHECK(lowered.is_right({{"n", 19}}));
}

/// out[i] = in[index(i)], vectorized.
template <class T>
AnyPlan gather(std::int64_t scale, const auto& index) {
  return [=](Schedule& s) {
    const auto in = placeholder<T>("in", scale * n);
    const auto out = compute("out", shape(n), [=](auto i) { return in(index(i)); });
    s.args(in, out);
    s[out].vectorize(s[out].axis(0));
  };
}

}  // namespace

TEMPLATE_TEST_CASE("a load at a constant stride is dense loads and shuffles", "", std::uint8_t,
                   std::int16_t, float) {
  for (const Target& target : targets) {
    for (int stride = 2; stride <= 8; ++stride) {
      INFO(stride << " in " << target.vector_bytes << " bytes");
      const auto last = [=](auto i) { return i * stride + (stride - 1); };
      const Lowered lowered(gather<TestType>(stride, last), target);
      CHECK_THAT(lowered.text(), says("shuffle") && !says("per_lane"));
      CHECK(lowered.is_right({{"n", 67}}));
    }
  }
}

TEMPLATE_TEST_CASE("reversed and repeated loads are shuffles", "", std::uint8_t, double) {
  for (const Target& target : {cpu::avx2(), cpu::avx512_vbmi()}) {
    for (const AnyPlan& plan : {gather<TestType>(1, [](auto i) { return n - 1 - i; }),
                                gather<TestType>(1, [](auto i) { return i / 2; }),
                                gather<TestType>(1, [](auto i) { return i / 3; })}) {
      const Lowered lowered(plan, target);
      CHECK_THAT(lowered.text(), says("shuffle") && !says("per_lane"));
      check_values(lowered);
    }
  }
}

TEMPLATE_TEST_CASE("stores that fill their memory are interleaved", "", std::uint8_t, float) {
  for (const Target& target : targets) {
    for (int channels = 2; channels <= 8; ++channels) {
      INFO(channels << " in " << target.vector_bytes << " bytes");
      const Lowered lowered(
          [=](Schedule& s) {
            const auto in = placeholder<std::int16_t>("in", channels, n);
            const auto out = compute("out", shape(n, channels),
                                     [=](auto x, auto c) { return cast<TestType>(in(c, x)); });
            s.args(in, out);
            const auto [x, c] = s[out].axes();
            s[out].vectorize(x).unroll(c);
            if (channels % 3 == 0) {
              s[out].reorder(c, x);
            }
          },
          target);
      CHECK_THAT(lowered.dense_path(), says("let pixels") && !says(".lane"));
      CHECK(lowered.is_right({{"n", 37}}, harness::dense));
    }
  }
}

TEST_CASE("the channels of a pixel share their loads") {
  const Lowered lowered(
      [](Schedule& s) {
        const auto rgb = placeholder<float>("rgb", n, 3);
        const auto grey =
            compute("grey", shape(n), [=](auto x) { return rgb(x, 0) + rgb(x, 1) + rgb(x, 2); });
        s.args(rgb, grey);
        s[grey].vectorize(s[grey].axis(0));
      },
      cpu::avx512());
  int windows = 0;
  const std::string text = lowered.text();
  for (std::size_t at = 0; (at = text.find("= rgb[", at)) != std::string::npos; ++at) {
    windows += text.compare(text.find(']', at) - 4, 5, ": 16]") == 0 ? 1 : 0;
  }
  CHECK(windows == 3);
  CHECK_THAT(text, says("if rgb.stride0 == 3"));
  check_values(lowered);
}

TEST_CASE("no window takes in the padding of an argument") {
  const Lowered lowered([](Schedule& s) {
    const auto rgb = placeholder<float>("rgb", n, 3);
    const auto red = compute("red", shape(n), [=](auto x) { return rgb(x, 0); });
    s.args(rgb, red);
    s.declare(rgb).strides(4, 1);
    s[red].vectorize(s[red].axis(0));
  });
  CHECK_THAT(lowered.text(), !says("shuffle"));
  CHECK(lowered.is_right({{"n", 37}}));
}

TEST_CASE("a fused loop over dense data is one run, with the channel as a pattern") {
  const Lowered lowered([](Schedule& s) {
    const auto rgb = placeholder<float>("rgb", n, 3);
    const auto gain = placeholder<float>("gain", 3);
    const auto out = compute("out", shape(n, 3), [=](auto x, auto c) {
      return rgb(min(x + 1, n - 1), c) * gain(c) + select(c == 1, 1.0F, 0.0F) + cast<float>(c);
    });
    s.args(rgb, gain, out);
    s[out].vectorize(s[out].fuse(s[out].axis(0), s[out].axis(1)));
  });
  CHECK_THAT(lowered.dense_path(), says("lane_constants") && says(": 8] =") && !says("per_lane"));
  check_values(lowered);
}

TEST_CASE("a loop that is fused over two dims is one run if its arguments are dense") {
  const Lowered lowered([](Schedule& s) {
    const auto in = placeholder<float>("in", dim("m"), n);
    const auto out = compute("out", in.shape(), [=](auto y, auto x) { return in(y, x) + 1; });
    s.args(in, out);
    s[out].vectorize(s[out].fuse(s[out].axis(0), s[out].axis(1)));
  });
  CHECK_THAT(lowered.dense_path(), says("in.stride0 == n") && says(": 8] =") && !says("per_lane"));
  for (const int length : {0, 1, 5}) {
    CHECK(lowered.is_right({{"m", 7}, {"n", length}}, harness::dense));
    CHECK(lowered.is_right({{"m", 7}, {"n", length}}));
  }
}

TEST_CASE("a fused loop that cannot be one run is taken apart") {
  static constexpr auto m = dim("m");
  static constexpr auto in = placeholder<float>("in", m, 2 * n, 3);
  const auto check = [](const auto& definition) {
    const auto plan = [&](bool fuses) -> AnyPlan {
      return [=](Schedule& s) {
        const auto out = compute("out", shape(m, n, 3), definition);
        s.args(in, out);
        const auto [y, x, c] = s[out].axes();
        s[out].vectorize(fuses ? s[out].fuse(s[out].fuse(y, x), c) : x);
      };
    };
    const Lowered fused(plan(true));
    CHECK(fused.text() == Lowered(plan(false)).text());
    CHECK(fused.is_right({{"m", 3}, {"n", 21}}, harness::dense));
    CHECK(fused.is_right({{"m", 2}, {"n", 1}}));
  };
  check([](auto y, auto x, auto c) { return in(y, max(x - 1, 0), c); });
  check([](auto y, auto x, auto c) { return in(max(y - 1, 0), x, c); });
  check([](auto y, auto x, auto c) { return in(y, x / 2, c); });
  check([](auto y, auto x, auto c) { return in(y, n - 1 - x, c); });
  check([](auto y, auto x, auto c) { return in(y, 2 * x, c); });
  check([](auto y, auto x, auto c) { return in(y, x, c) + cast<float>(x); });
  check([](auto y, auto x, auto c) { return select(c < 2, in(y, x, 1 - c), 1.0F); });
}

TEST_CASE("between the edges, a block that shifts inwards has no clamp and no guard") {
  const Lowered lowered([](Schedule& s) {
    const auto rgb = placeholder<std::uint8_t>("rgb", n, 3);
    const auto out = compute("out", shape(n, 3), [=](auto x, auto c) {
      return rgb(max(x - 1, 0), c) + rgb(min(x + 1, n - 1), c);
    });
    s.args(rgb, out);
    const auto [block, lane] = s[out].split(s[out].axis(0), 32, Tail::shift_inwards);
    s[out].vectorize(lane).unroll(s[out].axis(1));
  });
  // Only a block with neither has its channels fused with its pixels.
  CHECK_THAT(lowered.text(), says(".element"));
  check_values(lowered);
  CHECK(lowered.is_right({{"n", 131}}, harness::dense));
}

TEST_CASE("a loop whose lanes would only be moved one by one stays scalar") {
  const Lowered lowered(gather<float>(100, [](auto i) { return i * 100; }));
  CHECK_THAT(lowered.text(), !says(": 8]"));
  CHECK(lowered.is_right({{"n", 9}}));
}

TEST_CASE("a loop that stays scalar is not copied for a stride that only inner loops cross") {
  const Lowered lowered([](Schedule& s) {
    const auto rows = placeholder<float>("rows", n, dim("width") + 3);
    const auto weights = placeholder<float>("weights", 2, 2);
    const auto j = reduce_axis("j", 2);
    const auto k = reduce_axis("k", 2);
    const auto out = compute("out", shape(n, dim("width")), [=](auto y, auto x) {
      return sum(rows(y, x + 2 * j + k) * weights(j, k), j, k);
    });
    s.args(rows, weights, out);
    s[out].vectorize(s[out].axis(0));
  });
  CHECK_THAT(lowered.text(), !says(": 8]") && !says("weights.stride0 == 2"));
  CHECK(lowered.is_right({{"n", 9}, {"width", 5}}));
}

TEST_CASE("the last vector overlaps the one before, unless the loop reads what it writes") {
  const auto with_args = [](bool is_in_place) {
    return Lowered([=](Schedule& s) {
      const auto in = placeholder<float>("in", n);
      const auto out = compute("out", shape(n), [=](auto i) { return in(i) + 1; });
      is_in_place ? s.args(inout(in, out)) : s.args(in, out);
      s[out].vectorize(s[out].axis(0));
    });
  };
  CHECK_THAT(with_args(false).text(), says(".round < 2"));
  CHECK_THAT(with_args(true).text(), !says(".round"));
  check_values(with_args(false));
  check_values(with_args(true));
}

TEST_CASE("unrolled channels that do the same work need no shuffles") {
  const auto pixels = placeholder<std::uint8_t>("pixels", n, 3);
  const auto lowered = [&](const auto& element, bool are_channels_outside) {
    const auto out = compute("out", shape(n, 3), element);
    return Lowered(
        [=](Schedule& s) {
          s.args(pixels, out);
          const auto [x, c] = s[out].axes();
          s[out].vectorize(x).unroll(c);
          if (are_channels_outside) {
            s[out].reorder(c, x);
          }
        },
        cpu::avx2());
  };
  for (const bool are_channels_outside : {false, true}) {
    const Lowered alike =
        lowered([=](auto x, auto c) { return pixels(x, c) * 3 + 1; }, are_channels_outside);
    CHECK_THAT(alike.text(), says(" : 32]") && !says("shuffle"));
    check_values(alike);
  }
  check_values(lowered(
      [=](auto x, auto c) { return pixels(min(x + 1, n - 1), c) - pixels(max(x - 1, 0), c); },
      false));
  check_values(
      lowered([=](auto x, auto c) { return pixels(x, c) + cast<std::uint8_t>(c); }, false));
  check_values(
      lowered([=](auto x, auto c) { return pixels(x, c) + cast<std::uint8_t>(x); }, false));
  check_values(lowered([=](auto x, auto c) { return pixels(x, c) - pixels(x, 0); }, false));
}

TEST_CASE("windows that are joined as words may take in padding that nothing has written") {
  const auto in = placeholder<std::int8_t>("in", 1, 44, 5);
  const auto out = compute("out", shape(22, 3), [=](auto x, auto) { return in(0, x, 3); });
  const Lowered lowered(
      [=](Schedule& s) {
        s.args(in, out);
        s[out].vectorize(s[out].fuse(s[out].axis(0), s[out].axis(1)));
        s[out]
            .cache_read(s[in], layout(2, 1, 0))
            .transform_layout(layout(blocks_of(0, 2), 2, 1, in_block(0)));
      },
      Target{.vector_bytes = 64, .has_fma = true});
  CHECK_THAT(lowered.text(), says("reinterpret<uint64>"));
  CHECK(lowered.is_right({}, harness::dense));
}

TEMPLATE_TEST_CASE("the channels of a wide pixel share the levels of a transposition", "",
                   std::uint8_t, std::int16_t, float, double) {
  const int channels = GENERATE(4, 8, 9, 13, 16);
  const auto pixels = placeholder<TestType>("pixels", n, channels);
  const auto weights = placeholder<TestType>("weights", channels);
  const auto c = reduce_axis("c", channels);
  const auto out = compute("out", shape(n), [=](auto x) {
    return sum<TestType>(cast<TestType>(pixels(x, c) * weights(c)), c);
  });
  for (const Target& target : targets) {
    const Lowered lowered(
        [=](Schedule& s) {
          s.args(pixels, weights, out);
          s[out].unroll(s[out].reduce_axis(0)).vectorize(s[out].axis(0));
        },
        target);
    CHECK_THAT(lowered.dense_path(), says("shuffle("));
    check_values(lowered);
  }
}
