// Each stage is allocated at the size that its consumers need, and holds all that they read.
#include "blur_plan.hpp"
#include "gemm_plan.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

namespace {

void check_sizes(const harness::Lowered& lowered) {
  for (const int rows : {0, 1, 5}) {
    for (const int columns : {0, 1, 15, 16, 17}) {
      CHECK(lowered.is_right({{"m", rows}, {"n", columns}}));
    }
  }
}

}  // namespace

TEST_CASE("a stage at a tile holds one tile, through an intermediate stage too") {
  const harness::Lowered lowered([](Schedule& s) {
    s.args(A, R);
    const auto [io, jo, ii, ji] = s[R].tile(s[R].axis(0), s[R].axis(1), 2, 16);
    s[Q].compute_at(s[R], ii);
    s[P].compute_at(s[R], jo);
  });
  CHECK(lowered.allocation("P") == "2, 16");
  CHECK(lowered.allocation("Q") == "1, 16");
  check_sizes(lowered);
}

TEST_CASE("a stage with several consumers holds what all of them read") {
  const auto left =
      compute("left", shape(m, n), [](auto i, auto j) { return P(i, max(j - 2, 0)); });
  const auto both = compute("both", shape(m, n),
                            [&](auto i, auto j) { return left(i, j) + P(i, min(j + 1, n - 1)); });
  const harness::Lowered lowered([&](Schedule& s) {
    s.args(A, both);
    const auto [jo, ji] = s[both].split(s[both].axis(1), 8);
    s[P].compute_at(s[both], jo);
    s[left].compute_at(s[both], ji);
  });
  CHECK(lowered.allocation("P") == "1, 11");
  CHECK(lowered.allocation("left") == "1, 1");
  check_sizes(lowered);
}

TEST_CASE("a stage at the root holds only what is read") {
  const auto corner =
      compute("corner", shape(2, 3), [](auto i, auto j) { return P(i + 1, 2 * j); });
  const harness::Lowered lowered([&](Schedule& s) { s.args(A, corner); });
  CHECK(lowered.allocation("P") == "2, 5");
  CHECK(lowered.is_right({{"m", 3}, {"n", 9}}));
}

TEST_CASE("chunks of a fused loop may span rows") {
  const auto X = placeholder<float>("X", 12, 6);
  const auto Y = compute("Y", shape(12, 6), [&](auto i, auto j) { return X(i, j); });
  const auto Z = compute("Z", shape(12, 6), [&](auto i, auto j) { return Y(i, j) + 3; });
  const std::map<int, std::string> regions{{3, "1, 3"}, {9, "2, 6"}, {10, "3, 6"}, {12, "2, 6"}};
  for (const auto& [factor, region] : regions) {
    const harness::Lowered lowered([&, factor = factor](Schedule& s) {
      s.args(X, Z);
      const Axis fused = s[Z].fuse(s[Z].axis(0), s[Z].axis(1));
      s[Y].compute_at(s[Z], s[Z].split(fused, factor)[0]);
    });
    CHECK(lowered.allocation("Y") == region);
    CHECK(lowered.is_right());
  }
}

TEST_CASE("a long chain of clamped stencils keeps tight regions") {
  const harness::Lowered lowered([](Schedule& s) {
    const auto X = placeholder<float>("X", n);
    std::vector stages{s.tensor(X)};
    for (int level = 0; level < 12; ++level) {
      const auto t = stages.back();
      stages.push_back(s.tensor(compute("t" + std::to_string(level), shape(n), [=](auto i) {
        return t(max(i - 1, 0)) - t(i) + t(min(i + 1, n - 1));
      })));
    }
    const auto out = stages.back();
    s.options().partition_loops = false;  // The length of the text stands for that of the bounds.
    s.args(X, out);
    const Axis strip = s[out].split(s[out].axis(0), 8)[0];
    for (int level = 1; level < 12; ++level) {
      s[stages[level]].compute_at(out, strip);
    }
  });
  CHECK(lowered.allocation("t0") == "30");
  CHECK(lowered.text().size() < 6000);
  for (const int size : {0, 1, 9, 50}) {
    CHECK(lowered.is_right({{"n", size}}));
  }
}

TEST_CASE("a window that moves with an axis is a short loop") {
  const auto window = compute("window", shape(m, n), [](auto i, auto j) {
    const auto r = reduce_axis("r", max(j - 1, 0), min(j + 2, n));
    return reduce_max(P(i, r), r);
  });
  const harness::Lowered lowered([&](Schedule& s) {
    s.args(A, window);
    s[window].unroll(s[window].reduce_axis(0));
    s[P].compute_at(window, s[window].axis(1));
  });
  CHECK_THAT(lowered.text(), says("unrolled for r < 3:"));
  CHECK(lowered.allocation("P") == "1, 3");
  check_sizes(lowered);
}

TEST_CASE("the examples' scratch is a strip and a block") {
  CHECK(harness::Lowered(blur::plan).allocation("bx") == "34, W");
  const harness::Lowered gemm(gemm_plan<float>);
  CHECK(gemm.allocation("B.cache") == "8, 512, 16");
  CHECK(gemm.allocation("C.tile") == "6, 16");
}

TEST_CASE("the GEMM plan is right for each target") {
  for (const Target& target :
       {cpu::generic(), cpu::sse2(), cpu::avx2(), cpu::avx512(), cpu::neon()}) {
    const harness::Lowered lowered(gemm_plan<float>, target);
    CHECK(lowered.is_right({{"M", 13}, {"N", 35}, {"K", 3}}));
    CHECK(lowered.is_right({{"M", 2}, {"N", 3}, {"K", 0}}));
  }
}

TEST_CASE("a region keeps its constant end when its reader is split by a value") {
  const auto pairs = compute("pairs", shape(m, min(n, 2)), [](auto i, auto j) { return P(i, j); });
  const harness::Lowered lowered([&](Schedule& s) {
    s.args(A, pairs);
    s[P].unroll(s[P].axis(1));
    s[pairs].split(s[pairs].axis(1), floordiv(100, max(m, 1)));
  });
  CHECK(lowered.allocation("P") == "m, 2");
  check_sizes(lowered);
}
