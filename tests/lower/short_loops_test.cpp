// Vectors over short rows, fused loops and short reductions.
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::Lowered;

TEST_CASE("an unrolled innermost reduction is one expression, and its integers are narrowed") {
  const auto bytes = placeholder<std::uint8_t>("bytes", n + 3);
  const auto tap = reduce_axis("tap", 4);
  const auto mean = compute("mean", shape(n), [&](auto i) {
    return cast<std::uint8_t>(sum<std::int32_t>(bytes(i + tap), tap) >> 2);
  });
  const Lowered lowered([&](Schedule& s) {
    s.args(bytes, mean);
    s[mean].unroll(tap).vectorize(s[mean].axis(0));
  });
  CHECK_THAT(lowered.text(), !says("allocate") && says("widen_u8_u16") && !says("widen_u8_u32"));
  for (const std::int64_t length : {0, 3, 32, 77}) {
    CHECK(lowered.is_right({{"n", length}}, harness::any_bits));
  }
}

TEST_CASE("a fold that is written out keeps the order of its terms") {
  const auto tap = reduce_axis("tap", 3);
  const auto digits = placeholder<float>("digits", n, 3);
  const auto number = compute("number", shape(n), [&](auto i) {
    return fold([](auto total, auto digit) { return total * 10 + digit; }, 7, digits(i, tap), tap);
  });
  const Lowered lowered([&](Schedule& s) {
    s.args(digits, number);
    s[number].unroll(tap).vectorize(s[number].axis(0));
  });
  CHECK_THAT(lowered.text(), !says("for tap"));
  CHECK(lowered.is_right({{"n", 19}}, harness::dense));
}

TEST_CASE("a ragged block that is fused ends with its last row, and rows with gaps keep vectors") {
  const auto doubled = compute("doubled", A * 2);
  const Lowered lowered([&](Schedule& s) {
    s.args(A, doubled);
    const Axis rows = s[doubled].split(s[doubled].axis(0), 1000)[1];
    s[doubled].vectorize(s[doubled].fuse(rows, s[doubled].axis(1)));
  });
  CHECK_THAT(lowered.text(), says(".column") && !says(".lane"));
  for (const std::int64_t columns : {0, 1, 3, 19}) {
    CHECK(lowered.is_right({{"m", 5}, {"n", columns}}, harness::dense));
    CHECK(lowered.is_right({{"m", 5}, {"n", columns}}));
  }
}

TEST_CASE("three fused loops over dense data are one run") {
  const auto cube = placeholder<float>("cube", m, n, n);
  const auto doubled = compute("doubled", cube * 2);
  const Lowered lowered([&](Schedule& s) {
    s.args(cube, doubled);
    const auto [i, j, c] = s[doubled].axes();
    s[doubled].vectorize(s[doubled].fuse(s[doubled].fuse(i, j), c));
  });
  CHECK_THAT(lowered.dense_path(), says(" : 8]") && !says(".lane") && !says("cube.stride0 *"));
  CHECK(lowered.is_right({{"m", 2}, {"n", 3}}, harness::dense));
  CHECK(lowered.is_right({{"m", 2}, {"n", 3}}));
}

TEST_CASE("a static image is one run, if its pixels are fused before its rows") {
  const auto image = placeholder<float>("image", 7, 5, 3);
  const auto doubled = compute("doubled", image * 2);
  const Lowered lowered([&](Schedule& s) {
    s.args(image, doubled);
    const auto [y, x, c] = s[doubled].axes();
    s[doubled].vectorize(s[doubled].fuse(y, s[doubled].fuse(x, c)));
  });
  CHECK_THAT(lowered.dense_path(), says(" : 8]") && !says("floormod"));
  CHECK(lowered.is_right({}, harness::dense));
  CHECK(lowered.is_right({}));
}

TEST_CASE("pixels whose channels are a dim have their borders apart from their interior") {
  const auto channels = dim("channels");
  const auto pixels = placeholder<float>("pixels", n, channels);
  const auto edges = compute("edges", pixels.shape(), [&](auto x, auto c) {
    const auto clamped = with_border(pixels, Border::clamp);
    return clamped(x + 1, c) - clamped(x - 1, c);
  });
  const Lowered lowered([&](Schedule& s) {
    s.args(pixels, edges);
    s[edges].vectorize(s[edges].fuse(s[edges].axis(0), s[edges].axis(1)));
  });
  CHECK_THAT(lowered.text(), says("pixels.stride0 == channels"));
  for (const std::int64_t count : {1, 3, 9}) {
    for (const std::int64_t width : {1, 2, 3, 14}) {
      CHECK(lowered.is_right({{"n", width}, {"channels", count}}, harness::dense));
      CHECK(lowered.is_right({{"n", width}, {"channels", count}}));
    }
  }
}

TEST_CASE("a row that is shorter than a vector is one masked vector") {
  const auto doubled = compute("doubled", A * 2);
  const Lowered lowered([&](Schedule& s) {
    s.args(A, doubled);
    s[doubled].vectorize(s[doubled].axis(1));
  });
  CHECK_THAT(lowered.text(), says("n of 8]"));
  CHECK(lowered.is_right({{"m", 2}, {"n", 5}}));
}

TEST_CASE("an argmax that is written out takes the first of equals, and the first NaN") {
  const auto scores = placeholder<float>("scores", n, 5);
  const auto label = reduce_axis("label", 5);
  const auto best =
      compute("best", shape(n), [&](auto i) { return argmax(scores(i, label), label); });
  const auto plan = [&](Schedule& s) {
    s.args(scores, best);
    s[best].unroll(label).vectorize(s[best].axis(0));
  };
  CHECK_THAT(Lowered(plan).text(), !says("for label"));

  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float lowest = -std::numeric_limits<float>::infinity();
  const std::vector<std::array<float, 5>> rows{{1, 7, 7, 0, 7},
                                               {9, 2, nan, 10, nan},
                                               {nan, 1, 2, 3, 4},
                                               {lowest, lowest, lowest, lowest, lowest},
                                               {0, 1, 2, 3, 4}};
  const std::vector<std::int64_t> positions{1, 2, 0, 0, 4};
  std::vector<float> input;
  std::vector<std::int64_t> expected;
  for (std::size_t i = 0; i < 19; ++i) {
    input.insert(input.end(), rows[i % 5].begin(), rows[i % 5].end());
    expected.push_back(positions[i % 5]);
  }
  std::vector<std::int64_t> found(19, -1);
  interpret(plan, cpu::avx2())(view(input.data(), 19, 5), view(found.data(), 19));
  CHECK(found == expected);
}

TEST_CASE("a select on the parity of the vectorized axis is a blend") {
  const auto row = placeholder<float>("row", n);
  const auto signs =
      compute("signs", shape(n), [&](auto x) { return select(x % 2 == 0, row(x), row(x) * -3); });
  const Lowered lowered([&](Schedule& s) {
    s.args(row, signs);
    s[signs].vectorize(s[signs].axis(0));
  });
  CHECK_THAT(lowered.text(), says(" : 8]") && !says("per_lane"));
  for (const std::int64_t length : {1, 8, 21}) {
    CHECK(lowered.is_right({{"n", length}}));
  }
}

TEST_CASE("the borders of a static row are shuffles, and read nothing outside it") {
  const auto rows = placeholder<std::uint8_t>("rows", m, 19);
  const auto check_border = [&](const auto& padded) {
    const auto blurred = compute("blurred", rows.shape(), [&](auto y, auto x) {
      return padded(y, x - 1) + padded(y, x + 1);
    });
    const Lowered lowered([&](Schedule& s) {
      s.args(rows, blurred);
      s[blurred].vectorize(s[blurred].axis(1));
    });
    CHECK_THAT(lowered.text(), says("shuffle") && !says("per_lane"));
    CHECK(lowered.is_right({{"m", 3}}, harness::any_bits));
  };
  check_border(with_border(rows, Border::constant));
  check_border(with_border(rows, Border::clamp));
}

TEST_CASE("a narrow value that is widened again stays in its register") {
  const auto check_round_trip = [&]<class Narrow>(Narrow /*type*/) {
    const auto words = placeholder<std::int32_t>("words", n);
    const auto wrapped = compute("wrapped", shape(n), [&](auto i) {
      return cast<std::int32_t>(cast<Narrow>(words(i) * 3)) + words(i);
    });
    const Lowered lowered([&](Schedule& s) {
      s.args(words, wrapped);
      s[wrapped].vectorize(s[wrapped].axis(0));
    });
    CHECK_THAT(lowered.text(), !says("widen") && !says("int8(") && !says("int16("));
    CHECK(lowered.is_right({{"n", 37}}, harness::any_bits));
  };
  check_round_trip(std::uint8_t{});
  check_round_trip(std::int8_t{});
  check_round_trip(std::int16_t{});
}

TEST_CASE("the interior of a periodic border has no remainder") {
  const auto check_shift = [](const auto& source) {
    const auto rolled =
        compute("rolled", A.shape(), [&](auto y, auto x) { return A(y, source(x)); });
    const Lowered lowered([&](Schedule& s) {
      s.args(A, rolled);
      s[rolled].vectorize(s[rolled].axis(1));
    });
    CHECK_THAT(lowered.text(), Catch::Matchers::Matches(R"([^]* : 8\] = A\[[^%\n]* : 8\][^]*)"));
    for (const std::int64_t length : {1, 2, 5, 36, 37, 38, 90}) {
      CHECK(lowered.is_right({{"m", 2}, {"n", length}}));
    }
  };
  check_shift([](auto x) { return (x + 1) % n; });
  check_shift([](auto x) { return (x + n - 1) % n; });
  check_shift([](auto x) { return floormod(x - 37, n); });
}

TEST_CASE("a rotation by data is two contiguous runs") {
  const auto shifts = placeholder<std::int16_t>("shifts", m);
  const auto rolled = compute("rolled", A.shape(), [&](auto y, auto x) {
    return A(y, floormod(x + cast<IndexType>(shifts(y)), n));
  });
  const Lowered lowered([&](Schedule& s) {
    s.args(A, shifts, rolled);
    s[rolled].vectorize(s[rolled].axis(1));
  });
  CHECK_THAT(lowered.text(), says(".shift = floormod(") && !says("per_lane"));
  for (const std::int64_t length : {0, 1, 5, 8, 37}) {
    CHECK(lowered.is_right({{"m", 9}, {"n", length}}, harness::any_bits));
  }
}

TEST_CASE("a pixel shuffle interleaves whole rows") {
  const auto planes = placeholder<float>("planes", 2, n);
  const auto row = compute("row", shape(2 * n), [&](auto x) { return planes(x % 2, x / 2); });
  const Lowered lowered([&](Schedule& s) {
    s.args(planes, row);
    auto_schedule(s);
  });
  CHECK_THAT(lowered.text(), says("[0 4 1 5 2 6 3 7]"));
  for (const std::int64_t length : {0, 1, 4, 19}) {
    CHECK(lowered.is_right({{"n", length}}));
  }
}

TEST_CASE("conditions are stored interleaved as bytes are") {
  const auto channels = compute("channels", shape(m, n, 3),
                                [](auto y, auto x, auto c) { return A(y, x) > cast<float>(c); });
  const Lowered lowered([&](Schedule& s) {
    s.args(A, channels);
    s[channels].vectorize(s[channels].axis(1)).unroll(s[channels].axis(2));
  });
  CHECK_THAT(lowered.dense_path(), says("shuffle"));
  CHECK(lowered.is_right({{"m", 2}, {"n", 77}}, harness::dense));
}

TEST_CASE("three fused loops of constant extents are one run, whichever two are fused first") {
  const auto cube = placeholder<float>("cube", 5, 25, 46);
  const auto doubled = compute("doubled", cube * 2);
  const Lowered lowered([&](Schedule& s) {
    s.args(cube, doubled);
    const auto [i, j, c] = s[doubled].axes();
    s[doubled].vectorize(s[doubled].fuse(i, s[doubled].fuse(j, c)));
  });
  CHECK_THAT(lowered.dense_path(), says(" : 8]") && !says("floormod"));
  CHECK(lowered.is_right({}, harness::dense));
  CHECK(lowered.is_right());
}

TEST_CASE("a fused loop over a crop goes by rows") {
  const auto padded = placeholder<float>("padded", m, n + 2);
  const auto crop = compute("crop", shape(m, n), [&](auto y, auto x) { return padded(y, x); });
  const Lowered lowered([&](Schedule& s) {
    s.args(padded, crop);
    s[crop].vectorize(s[crop].fuse(s[crop].axis(0), s[crop].axis(1)));
  });
  CHECK_THAT(lowered.text(), says(" : 8]") && !says("per_lane"));
  CHECK(lowered.is_right({{"m", 3}, {"n", 19}}, harness::dense));
}

TEST_CASE("a row of bytes that is less than a register takes two halves that overlap") {
  const auto rows = placeholder<std::uint8_t>("rows", m, 11);
  const auto raised = compute("raised", rows + 1);
  const Lowered lowered([&](Schedule& s) {
    s.args(rows, raised);
    s[raised].vectorize(s[raised].axis(1));
  });
  CHECK_THAT(lowered.text(), says("+ 3 : 8]"));
  CHECK(lowered.is_right({{"m", 3}}, harness::any_bits));
}

TEST_CASE("a short row that cannot be masked gets narrower vectors") {
  const auto rows = placeholder<std::uint8_t>("rows", m, n);
  const auto flipped =
      compute("flipped", rows.shape(), [&](auto y, auto x) { return rows(y, n - 1 - x); });
  const Lowered lowered(
      [&](Schedule& s) {
        s.args(rows, flipped);
        s[flipped].vectorize(s[flipped].axis(1));
      },
      cpu::avx512_vbmi());
  CHECK_THAT(lowered.text(), says(": 64]") && says(": 16]"));
  for (const std::int64_t width : {1, 15, 16, 17, 48, 63, 64, 70}) {
    CHECK(lowered.is_right({{"m", 2}, {"n", width}}, harness::any_bits));
  }
}

TEMPLATE_TEST_CASE("a sign that goes by the channel is a constant pattern of bits", "", float,
                   double) {
  const auto numbers = placeholder<TestType>("numbers", n, 2);
  const auto conjugates = compute("conjugates", numbers.shape(), [&](auto i, auto part) {
    return select(part == 0, numbers(i, part), -numbers(i, part));
  });
  const Lowered lowered([&](Schedule& s) {
    s.args(numbers, conjugates);
    s[conjugates].vectorize(s[conjugates].fuse(s[conjugates].axis(0), s[conjugates].axis(1)));
  });
  CHECK_THAT(lowered.text(), says("bit_xor"));
  CHECK(lowered.is_right({{"n", 21}}, harness::dense));
}
