// Statements that mix narrow and wide types, and reductions across lanes.
#include <cstdint>
#include <string>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;
using harness::Lowered;

namespace {

constexpr auto n = dim("n");
constexpr auto k = reduce_axis("k", n);
constexpr auto a = placeholder<std::uint8_t>("a", n);
constexpr auto b = placeholder<std::uint8_t>("b", n);
constexpr Target targets[] = {cpu::sse4(), cpu::neon(), cpu::avx2(), cpu::avx512_vbmi()};

AnyPlan elementwise(const auto& element) {
  return [=](Schedule& s) {
    const auto out = compute("out", shape(n), element);
    s.args(a, b, out);
    s[out].vectorize(s[out].axis(0));
  };
}

/// The reduction, with so many partial results in the lanes of vectors.
AnyPlan factored(const auto& reduction, int lanes) {
  return [=](Schedule& s) {
    const auto total = compute("total", shape(), [=] { return reduction; });
    s.args(a, b, total);
    const auto [outer, inner] = s[total].split(k, lanes);
    const auto partial = s[total].rfactor(inner, 0);
    partial.reorder(partial.reduce_axis(0), partial.axis(0)).vectorize(partial.axis(0));
  };
}

constexpr auto wide(const auto& x) { return cast<std::int32_t>(x); }

}  // namespace

TEST_CASE("bytes get whole registers beside a float, if there is enough work on them") {
  const Lowered much(elementwise(
      [](auto i) { return cast<float>(saturating_add(absdiff(a(i), b(i)), a(i) >> 1)) * 0.5F; }));
  CHECK_THAT(much.text(), says(" : 32]") && says("saturating_add_u8"));
  CHECK(much.is_right({{"n", 77}}, harness::any_bits));
  const Lowered little(elementwise([](auto i) { return cast<float>(a(i)) - cast<float>(b(i)); }));
  CHECK_THAT(little.text(), !says(" : 32]"));
}

TEST_CASE("wide results are packed into one register, whether they saturate or wrap") {
  const auto value = [](auto i) { return (wide(a(i)) * 517 - wide(b(i)) * 409) >> 7; };
  for (const Target& target : targets) {
    for (const AnyPlan& plan :
         {elementwise([=](auto i) { return saturating_cast<std::uint8_t>(value(i)); }),
          elementwise([=](auto i) { return saturating_cast<std::int8_t>(value(i)); }),
          elementwise([=](auto i) { return cast<std::int8_t>(value(i)); }),
          elementwise([=](auto i) { return cast<std::int16_t>(value(i) * value(i) / 3); }),
          elementwise([=](auto i) { return cast<std::uint8_t>(cast<float>(value(i)) * 0.5F); })}) {
      const Lowered lowered(plan, target);
      CHECK_THAT(lowered.text(), says("pack_"));
      CHECK(lowered.is_right({{"n", 131}}, harness::any_bits));
    }
  }
}

TEST_CASE("32-bit products of short numbers are multiplied in pairs") {
  const Lowered lowered(elementwise(
      [](auto i) { return (wide(a(i)) - 128) * (wide(b(i)) - 200) + (wide(a(i)) - 16) * -298; }));
  CHECK_THAT(lowered.text(), says("multiply_pairs"));
  CHECK(lowered.is_right({{"n", 77}}, harness::any_bits));
}

TEST_CASE("a 64-bit product of 32-bit factors multiplies only the halves of its lanes") {
  const auto word = [](auto high, auto low) { return (wide(high) << 24) - wide(low); };
  const auto of_words = [=]<class Half, class Whole>(Half, Whole) {
    return elementwise([=](auto i) {
      return cast<Whole>(cast<Half>(word(a(i), b(i)))) * cast<Whole>(cast<Half>(word(b(i), a(i))));
    });
  };
  const AnyPlan too_wide = elementwise([=](auto i) {
    return widening_mul(word(a(i), b(i)), wide(b(i))) * cast<std::int64_t>(a(i));
  });
  for (const Target& target : targets) {
    for (const auto& [plan, instruction] :
         {std::pair{of_words(std::int32_t{}, std::int64_t{}), "multiply_halves_i64"},
          std::pair{of_words(std::int32_t{}, std::uint64_t{}), " * "},
          std::pair{of_words(std::uint32_t{}, std::int64_t{}), "multiply_halves_u64"},
          std::pair{of_words(std::uint32_t{}, std::uint64_t{}), "multiply_halves_u64"},
          std::pair{too_wide, " * "}}) {
      const Lowered lowered(plan, target);
      CHECK_THAT(lowered.text(), says(instruction));
      CHECK(lowered.is_right({{"n", 77}}, harness::any_bits));
    }
  }
}

TEST_CASE("partial sums of bytes and of short products add up neighbouring lanes") {
  const auto signed_b = wide(cast<std::int8_t>(b(k)));
  for (const int lanes : {8, 16, 32, 64}) {
    for (const Target& target : targets) {
      const bool has_dot = target == cpu::neon() || (target.has_dot_quads && lanes >= 32);
      const char* pairs = has_dot ? "dot_pairs" : "multiply_pairs";
      for (const auto& [plan, instruction] :
           {std::pair{factored(sum(abs(wide(a(k)) - wide(b(k))), k), lanes), "sum_absdiff_u8"},
            std::pair{factored(sum(wide(absdiff(a(k), b(k))), k), lanes), "sum_absdiff_u8"},
            std::pair{factored(sum(cast<std::int64_t>(a(k)), k), lanes), "sum_absdiff_u8"},
            std::pair{factored(sum((wide(a(k)) - 128) * signed_b, k), lanes), pairs}}) {
        const Lowered lowered(plan, target);
        CHECK_THAT(lowered.text(), says(instruction));
        CHECK(lowered.is_right({{"n", 150}}, harness::any_bits));
      }
    }
  }
  const Lowered quads(factored(sum(wide(a(k)) * signed_b, k), 64), cpu::avx512_vnni());
  CHECK_THAT(quads.text(), says("dot_quads"));
  CHECK(quads.is_right({{"n", 150}}, harness::any_bits));
}

TEST_CASE("terms keep their lanes in a tile that has only some of the partial results") {
  const Lowered lowered([](Schedule& s) {
    const auto rows = placeholder<std::uint8_t>("rows", n, 32);
    const auto column = reduce_axis("column", 32);
    const auto total =
        compute("total", shape(), [=] { return sum(wide(rows(k, column)), k, column); });
    s.args(rows, total);
    const auto partial = s[total].rfactor(column, 0);
    partial.reorder(partial.reduce_axis(0), partial.axis(0)).vectorize(partial.axis(0));
    const auto [outer, inner] = s[total].split(s[total].reduce_axis(0), 31);
    s[total].reorder(inner, outer);
    partial.compute_at(s[total], inner).cache_write();
  });
  CHECK(lowered.is_right({{"n", 70}}, harness::any_bits));
}

TEST_CASE("the rows of a block are loaded side by side") {
  const Lowered lowered([](Schedule& s) {
    const auto image = placeholder<std::uint8_t>("image", 8, n + 8);
    const auto row = reduce_axis("row", 8);
    const auto column = reduce_axis("column", 8);
    const auto total = compute(
        "total", shape(n), [=](auto x) { return sum(wide(image(row, x + column)), row, column); });
    s.args(image, total);
    const auto partial = s[total].rfactor(s[total].split(s[total].fuse(row, column), 32)[1], 1);
    partial.reorder(partial.reduce_axis(0), partial.axis(1)).vectorize(partial.axis(1));
  });
  CHECK_THAT(lowered.text(), says("sum_absdiff_u8") && !says("per_lane"));
  CHECK(lowered.is_right({{"n", 5}}, harness::any_bits));
}

TEST_CASE("the lanes of partial results are combined in a tree of shuffles") {
  for (const Target& target : targets) {
    for (const AnyPlan& plan : {factored(sum(cast<float>(a(k)) - cast<float>(b(k)), k), 32),
                                factored(reduce_max(a(k) ^ b(k), k), 64),
                                factored(reduce_min(cast<double>(a(k) + b(k)), k), 4)}) {
      const Lowered lowered(plan, target);
      const std::string text = lowered.text();
      CHECK_THAT(text.substr(text.rfind("total[0] =")), says("lane(") && says("shuffle"));
      CHECK(lowered.is_right({{"n", 150}}, harness::any_bits));
    }
  }
}

TEST_CASE("a select on the channel costs a fused loop nothing") {
  const Lowered lowered([](Schedule& s) {
    const auto rgba = placeholder<float>("rgba", n, 4);
    const auto out = compute("out", rgba.shape(), [=](auto x, auto c) {
      return select(c == 3, rgba(x, 3), rgba(x, c) * rgba(x, 3));
    });
    s.args(rgba, out);
    s[out].vectorize(s[out].fuse(s[out].axis(0), s[out].axis(1)));
  });
  CHECK_THAT(lowered.text(), says("lane_constants") && !says("per_lane"));
  CHECK(lowered.is_right({{"n", 9}}, harness::dense));
}

TEST_CASE("a select that keeps a channel in range still guards its read") {
  const Lowered lowered([](Schedule& s) {
    const auto rgb = placeholder<float>("rgb", n, 3);
    const auto out =
        compute("out", shape(n, 4), [=](auto x, auto c) { return select(c < 3, rgb(x, c), 1.0F); });
    s.args(rgb, out);
    s[out].vectorize(s[out].fuse(s[out].axis(0), s[out].axis(1)));
  });
  CHECK(lowered.is_right({{"n", 8}}, harness::dense));
}

TEST_CASE("an outer loop whose vectors cannot pay stays where it is") {
  const auto plan = [](bool vectorizes) {
    return [=](Schedule& s) {
      const auto in = placeholder<float>("in", n, n);
      const auto out = compute("out", in.shape(), [=](auto y, auto x) { return in(y, x) + 1; });
      s.args(in, out);
      if (vectorizes) {
        s[out].vectorize(s[out].axis(0));
      }
    };
  };
  CHECK(Lowered(plan(true)).text() == Lowered(plan(false)).text());
}

TEST_CASE("a guard on the channel keeps a wider type's load inside its buffer") {
  const auto pairs = placeholder<std::int32_t>("pairs", n, 2);
  const auto out = compute("out", shape(n, 2), [=](auto i, auto c) {
    return select(c + 1 < 2, cast<float16>(pairs(i, c + 1)), float16(1)) + cast<float16>(c);
  });
  for (const Target& target : {Target{.vector_bytes = 16}, cpu::sse4(), cpu::avx2()}) {
    const Lowered lowered(
        [&](Schedule& s) {
          s.args(pairs, out);
          s[out].vectorize(s[out].axis(0)).unroll(s[out].axis(1));
        },
        target);
    CHECK(lowered.is_right({{"n", 8}}, harness::dense));
    CHECK(lowered.is_right({{"n", 37}}, harness::dense));
  }
}
