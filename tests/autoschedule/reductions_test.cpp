// What the cost model makes `auto_schedule` choose for reductions.
#include <cstdint>
#include <string>

#include "autoschedule/choices.hpp"

using namespace choices;

TEST_CASE("a short reduction is unrolled, and vectors go along the long axis") {
  const auto c = reduce_axis("c", 3);
  const auto brightest = compute("brightest", shape(h, w),
                                 [&](auto y, auto x) { return reduce_max(rgb(y, x, c), c); });
  CHECK_THAT(schedule_of(rgb, brightest),
             says("unroll(brightest_stage.reduce_axis(0))") && !says("rfactor"));
}

TEST_CASE("the totals of interleaved channels share their vectors") {
  const auto x = reduce_axis("x", w);
  const auto totals = compute("totals", shape(h, 3),
                              [&](auto y, auto c) { return sum<std::int32_t>(rgb(y, x, c), x); });
  CHECK_THAT(schedule_of(rgb, totals), says("rfactor") && says("totals_partial.fuse("));
}

TEST_CASE("vectors go across rows of ten that are compared") {
  const auto scores = placeholder<float>("scores", h, w.about(1000), 10);
  CHECK_THAT(schedule_of(scores, ops::argmax(scores, 2)), says("vectorize") && !says("rfactor"));
}

TEST_CASE("results share the loop of a reduction over a short dim") {
  const auto rows = placeholder<float>("rows", h, w.about(12));
  CHECK_THAT(schedule_of(rows, ops::sum(rows, 1)), says(".unroll(") && says(".cache_write("));
}

TEST_CASE("a sum over one dim reads four chunks at a time, whatever its length") {
  const auto terms = placeholder<std::int32_t>("terms", w);
  const auto total = ops::sum(terms);
  CHECK_THAT(schedule_of(terms, total), says(", 4)") && says(".cache_write("));
  const Lowered lowered([&](Schedule& s) {
    s.args(terms, total);
    auto_schedule(s);
  });
  for (const std::int64_t length : {0, 1, 63, 64, 65, 1000, 65'537}) {
    CHECK(lowered.is_right({{"w", length}}));
  }
}

TEST_CASE("a GEMM packs the rows of a transposed operand, and a GEMV takes four rows together") {
  const auto depth = dim("depth");
  const auto r = reduce_axis("r", depth);
  const auto right = placeholder<float>("right", depth, w);
  for (const bool is_transposed : {false, true}) {
    const auto left = placeholder<float>("left", h, depth);
    const auto crossed = placeholder<float>("crossed", depth, h);
    const AnyPlan plan = [&](Schedule& s) {
      if (is_transposed) {
        s.args(crossed, right, compute("product", shape(h, w), [&](auto i, auto j) {
                 return sum(crossed(r, i) * right(r, j), r);
               }));
      } else {
        s.args(left, right, compute("product", shape(h, w), [&](auto i, auto j) {
                 return sum(left(i, r) * right(r, j), r);
               }));
      }
      auto_schedule(s);
    };
    CHECK_THAT(to_cpp(trace_of(plan, cpu::avx2())),
               says(is_transposed ? "blocks_of(1, 6)" : "unroll(product_partial"));
    const Lowered lowered(plan);
    CHECK(lowered.is_right({{"h", 53}, {"w", 17}, {"depth", 9}}));
    CHECK(lowered.is_right({{"h", 7}, {"w", 2}, {"depth", 21}}));
  }
}

TEST_CASE("a short reduction with a condition on its indices is written out") {
  const auto rows = placeholder<float>("rows", h, 5);
  const auto k = reduce_axis("k", 5);
  const auto tails = compute("tails", rows.shape(), [&](auto y, auto x) {
    return sum(rows(y, k + x), k, where(k + x < 5));
  });
  CHECK_THAT(schedule_of(rows, tails), says(".unroll(tails_stage.reduce_axis(0))"));
}

TEST_CASE("a short reduction is inlined into the one stage that reads it") {
  const auto c = reduce_axis("c", 3);
  const auto brightest = compute("brightest", shape(h, w),
                                 [=](auto y, auto x) { return reduce_max(rgb(y, x, c), c); });
  const auto lit = compute("lit", shape(h, w), [=](auto y, auto x) { return brightest(y, x) / 2; });
  CHECK_THAT(schedule_of(rgb, lit), says("brightest_stage.compute_inline()"));
  const auto blurred = compute("blurred", shape(h, w), [=](auto y, auto x) {
    return brightest(y, x) + brightest(max(y - 1, 0), x);
  });
  CHECK_THAT(schedule_of(rgb, blurred), !says("compute_inline"));
}

TEST_CASE("the last pixels of a total for each channel are one masked vector") {
  const auto rgba = placeholder<float>("rgba", h, w, 4);
  const auto k = reduce_axis("k", w);
  const auto totals =
      compute("totals", shape(h, 4), [=](auto y, auto c) { return sum(rgba(y, k, c), k); });
  const Lowered lowered(
      [=](Schedule& s) {
        s.args(rgba, totals);
        auto_schedule(s);
      },
      cpu::avx512());
  CHECK_THAT(lowered.text(), says(" of 16]"));
  for (const int width : {0, 1, 4, 7, 38}) {
    CHECK(lowered.is_right({{"h", 2}, {"w", width}}, harness::dense));
  }
}

TEST_CASE("the totals of short columns stay in registers") {
  const auto table = placeholder<std::uint8_t>("table", h, w);
  const auto k = reduce_axis("k", h);
  const auto most = compute("most", shape(w), [=](auto x) { return reduce_max(table(k, x), k); });
  CHECK_THAT(schedule_of(table, most), says("specialize"));
}

TEST_CASE("a bank of filters shares one tile of accumulators, inside the loop of its reader") {
  const auto samples = placeholder<float>("samples", w + 7, 2);
  const auto taps = placeholder<float>("taps", 8, 2);
  const auto k = reduce_axis("k", 8);
  const auto bank = compute("bank", shape(2, w, 2), [=](auto filter, auto i, auto part) {
    return sum(samples(i + k, part) * taps(k, filter), k);
  });
  const auto out = compute("out", shape(w, 2),
                           [=](auto i, auto part) { return bank(0, i, part) - bank(1, i, part); });
  CHECK_THAT(schedule_of(samples, taps, out), says("bank_stage.compute_at(") &&
                                                  says("bank_stage.unroll(bank_stage.axis(0))") &&
                                                  says("bank_stage.cache_write("));
}

TEST_CASE("the argmax of a short dim gathers no vectors") {
  const auto classes = w.about(4);
  const auto scores = placeholder<std::uint8_t>("scores", h, classes);
  const auto k = reduce_axis("k", classes);
  const auto best = compute("best", shape(h), [&](auto y) { return argmax(scores(y, k), k); });
  CHECK_THAT(schedule_of(scores, best), !says("vectorize"));
}
