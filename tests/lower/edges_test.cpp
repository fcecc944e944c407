// The edges of stencils, whose lengths lowering makes constant.
#include <cstdint>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::Lowered;

TEST_CASE("the edges of a wide stencil are unrolled, and a row in which they meet is one loop") {
  const Border border = GENERATE(Border::clamp, Border::mirror, Border::reflect, Border::wrap);
  const auto wide = compute("wide", A.shape(), [&](auto y, auto x) {
    const auto padded = with_border(A, border);
    return padded(y, x - 3) + padded(y, x - 1) * 3 + padded(y, x + 2) * 7;
  });
  const Lowered lowered([&](Schedule& s) {
    s.args(A, wide);
    s[wide].vectorize(s[wide].axis(1));
  });
  CHECK_THAT(lowered.text(), says("if 5 <= n") && says("unrolled for"));
  for (const std::int64_t width : {1, 2, 4, 5, 6, 12, 13, 37}) {
    CHECK(lowered.is_right({{"m", 2}, {"n", width}}));
  }
}

TEST_CASE("the edges of fused channels are whole pixels") {
  const auto rgb = placeholder<std::uint8_t>("rgb", m, n, 3);
  const auto eroded = compute("eroded", rgb.shape(), [&](auto y, auto x, auto c) {
    const auto clamped = with_border(rgb, Border::clamp);
    return min(clamped(y, x - 2, c), clamped(y, x + 1, c));
  });
  const Lowered lowered([&](Schedule& s) {
    s.args(rgb, eroded);
    s[eroded].vectorize(s[eroded].fuse(s[eroded].axis(1), s[eroded].axis(2)));
  });
  CHECK_THAT(lowered.text(), says("< 6:") && says("< 3:") && says("unrolled for"));
  for (const std::int64_t width : {1, 2, 3, 4, 14, 30}) {
    CHECK(lowered.is_right({{"m", 2}, {"n", width}}, harness::dense));
    CHECK(lowered.is_right({{"m", 2}, {"n", width}}));
  }
}

TEST_CASE("a static row of a few vectors has shuffles at its borders, even in its corners") {
  const Border border = GENERATE(Border::constant, Border::clamp, Border::mirror, Border::reflect);
  const auto image = placeholder<float>("image", m, 32);
  const auto diagonal = compute("diagonal", image.shape(), [&](auto y, auto x) {
    const auto padded = with_border(image, border);
    return padded(y - 1, x - 2) + padded(y + 1, x + 2) * 3;
  });
  const Lowered lowered([&](Schedule& s) {
    s.args(image, diagonal);
    s[diagonal].vectorize(s[diagonal].axis(1));
  });
  CHECK_THAT(lowered.text(), says("shuffle") && !says("per_lane"));
  for (const std::int64_t height : {1, 2, 5}) {
    CHECK(lowered.is_right({{"m", height}}));
  }
}

TEST_CASE("the ragged squares of a transpose are transposed in registers too") {
  const auto turned = compute("turned", shape(n, m), [](auto j, auto i) { return A(i, j) * 2; });
  const Lowered lowered([&](Schedule& s) {
    s.args(A, turned);
    const auto [row_blocks, row] = s[turned].split(s[turned].axis(0), 8);
    const auto [column_blocks, column] = s[turned].split(s[turned].axis(1), 8, Tail::masked);
    s[turned].reorder(row_blocks, column_blocks, row, column).unroll(row).vectorize(column);
    s[turned].pragma(row_blocks, "partition").pragma(column_blocks, "partition");
  });
  CHECK_THAT(lowered.text(), says("merge_even") && !says("per_lane"));
  for (const std::int64_t rows : {1, 8, 11}) {
    for (const std::int64_t columns : {3, 8, 17}) {
      CHECK(lowered.is_right({{"m", rows}, {"n", columns}}));
    }
  }
}

TEST_CASE("the taps of a stencil over a row of scratch are hidden from the C++ compiler") {
  const auto row = placeholder<float>("row", m, 24);
  const auto doubled =
      compute("doubled", row.shape(), [&](auto y, auto x) { return row(y, x) * 2; });
  const auto source_with = [&](std::int64_t distance) {
    const auto sums = compute("sums", shape(m, 16), [&](auto y, auto x) {
      return doubled(y, x) + doubled(y, x + distance);
    });
    return emit_cpp(lower(
        [&](Schedule& s) {
          s.args(row, sums);
          s[sums].vectorize(s[sums].axis(1));
          s[doubled].compute_at(s[sums], s[sums].axis(0)).vectorize(s[doubled].axis(1));
        },
        cpu::avx2()));
  };
  CHECK_THAT(source_with(3), says("op::hidden(doubled)"));
  CHECK_THAT(source_with(8), !says("hidden"));
}

TEST_CASE("an axis is compared with an index from data in vectors") {
  const auto marks = placeholder<std::int64_t>("marks", m);
  const auto check = [&](const auto& test) {
    const auto masked = compute("masked", A.shape(), [&](auto y, auto x) {
      return select(test(x, cast<IndexType>(marks(y))), A(y, x), 0);
    });
    const Lowered lowered([&](Schedule& s) {
      s.args(A, marks, masked);
      s[masked].vectorize(s[masked].axis(1));
    });
    CHECK_THAT(lowered.text(), says("lane_constants") && !says("per_lane"));
    for (const harness::Inputs inputs : {harness::dense, harness::any_bits}) {
      CHECK(lowered.is_right({{"m", 30}, {"n", 19}}, inputs));
      CHECK(lowered.is_right({{"m", 30}, {"n", 3}}, inputs));
    }
  };
  check([](auto x, auto mark) { return x == mark; });
  check([](auto x, auto mark) { return x < mark; });
  check([](auto x, auto mark) { return mark <= x - 2; });
}
