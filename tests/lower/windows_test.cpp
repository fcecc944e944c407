// Sliding windows through chains of clamps, and over the steps of a scan.
#include <cstdint>
#include <string>
#include <tuple>

#include <weft/ops.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::Lowered;

namespace {

constexpr auto state = placeholder<float>("state", m + 2, n);
constexpr auto first =
    compute("first", shape(2, n), [](auto t, auto j) { return cast<float>(t + j); });
constexpr auto step = compute("step", shape(m + 2, n), [](auto t, auto j) {
  return state(t - 1, j) - state(t - 2, j) + A(t - 2, j);
});
constexpr auto series = scan("series", first, step, state);

void check_sizes(const Lowered& lowered) {
  for (const std::int64_t rows : {0, 1, 2, 7, 21}) {
    CHECK(lowered.is_right({{"m", rows}, {"n", 5}}));
  }
}

}  // namespace

TEST_CASE("each stage of a long chain of clamped stencils keeps a window of a few rows") {
  constexpr int stages = 16;
  for (const std::int64_t strip : {1, 4}) {
    const Lowered lowered([&](Schedule& s) {
      auto t = s.tensor(A);
      for (int i = 0; i < stages; ++i) {
        t = s.tensor(compute(Name("stage") + i, shape(m, n), [=](auto y, auto x) {
          const auto clamped = with_border(t, Border::clamp);
          return clamped(y - 1, x) - clamped(y + 1, x);
        }));
      }
      s.args(A, t);
      const auto [task, rows] = s[t].split(s[t].axis(0), 8);
      const Axis strips = s[t].split(rows, strip)[0];
      for (int i = 0; i + 1 < stages; ++i) {
        s.stage("stage" + std::to_string(i)).compute_at(s[t], strips).store_at(s[t], task);
      }
    });
    // The first strip of a task needs all the rows that reach its own.
    CHECK(lowered.allocation("stage0") == (strip == 1 ? "32, n" : "38, n"));
    CHECK(lowered.allocation("stage14") == (strip == 1 ? "4, n" : "8, n"));
    check_sizes(lowered);
  }
}

TEST_CASE("a scan that is stored outside its reader's loop resumes, and keeps a few steps") {
  const auto rises =
      compute("rises", shape(m, n), [](auto i, auto j) { return series(i + 2, j) - series(i, j); });
  for (const std::int64_t strip : {1, 3}) {
    const Lowered lowered([&](Schedule& s) {
      s.args(A, rises);
      s[series].compute_at(s[rises], s[rises].split(s[rises].axis(0), strip)[0]).store_root();
    });
    CHECK(lowered.allocation("series") == (strip == 1 ? "4, n" : "8, n"));
    check_sizes(lowered);
  }
}

TEST_CASE("a scan that is read backwards cannot resume, and runs whole at first") {
  const auto reversed =
      compute("reversed", shape(m, n), [](auto i, auto j) { return series(m - i, j); });
  const Lowered lowered([&](Schedule& s) {
    s.args(A, reversed);
    s[series].compute_at(s[reversed], s[reversed].axis(0)).store_root();
  });
  CHECK(lowered.allocation("series") == "m + 2, n");
  check_sizes(lowered);
}

TEST_CASE("a scan cannot be stored outside a parallel loop") {
  const auto copy = compute("copy", shape(m, n), [](auto i, auto j) { return series(i, j); });
  CHECK_THAT(harness::refusal([&](Schedule& s) {
               s.args(A, copy);
               s[copy].parallel(s[copy].axis(0));
               s[series].compute_at(s[copy], s[copy].axis(0)).store_root();
             }),
             says("would share its memory"));
}

TEST_CASE("the small state of a scan is not read back from its buffer") {
  const auto turned =
      compute("turned", shape(n, m), [](auto j, auto i) { return series(i + 2, j); });
  const Lowered lowered([&](Schedule& s) {
    s.args(A, turned);
    s[series].compute_at(s[turned], s[turned].axis(0));
  });
  CHECK_THAT(lowered.text(), says("= series.last[0] - series.last_1[0] + A["));
  check_sizes(lowered);
}

TEST_CASE("threads do not share the registers of a scan's state") {
  const auto few = placeholder<float>("few", m, 9);
  const auto totals = ops::cumsum(few, 0);
  const auto text_with = [&](bool threads) {
    const Lowered lowered([&](Schedule& s) {
      s.args(few, totals);
      const auto step = s.stage("cumsum(few, 0).step");
      const auto [outer, inner] = step.split(step.axis(1), 3, Tail::masked);
      step.vectorize(inner);
      if (threads) {
        step.parallel(outer);
      }
    });
    CHECK(lowered.is_right({{"m", 5}}));
    return lowered.text();
  };
  CHECK_THAT(text_with(false), says(".last"));
  CHECK_THAT(text_with(true), !says(".last"));
}
