// What the cost model makes `auto_schedule` choose for scans.
#include <cstdint>
#include <string>

#include "autoschedule/choices.hpp"

using namespace choices;

TEST_CASE("an integral image keeps only rows, whichever axis is summed first") {
  for (const int first : {0, 1}) {
    const Lowered lowered([&](Schedule& s) {
      s.args(grey, ops::cumsum(ops::cumsum(grey, first), 1 - first));
      auto_schedule(s);
    });
    CHECK_THAT(lowered.text(), !says("[h, ") && !says("[h + 1, ") && !says(", h]"));
    CHECK(lowered.is_right({{"h", 9}, {"w", 37}}));
  }
}

TEST_CASE("a scan runs once, however its reader orders or clamps its axes") {
  const auto check = [](const auto& input, const auto& result) {
    const AnyPlan plan = [&](Schedule& s) {
      s.args(input, result);
      auto_schedule(s);
    };
    CHECK(Lowered(plan).is_right({{"h", 9}, {"w", 37}}));
    for (const StageReport& stage : explain(plan, {{"h", 500}, {"w", 700}}, cpu::avx2()).stages) {
      INFO(stage.name);
      CHECK((stage.place == "inlined" || stage.evaluations < 1.5));
    }
  };
  const auto down = ops::cumsum(grey, 0);
  const auto turned = compute("turned", shape(w, h), [&](auto x, auto y) { return down(y, x); });
  check(grey, ops::cumsum(turned, 1));

  const auto of_pixels = ops::cumsum(rgb, 0);
  check(rgb, compute("planes", shape(3, w, h),
                     [&](auto c, auto x, auto y) { return of_pixels(y, x, c); }));

  const auto k = reduce_axis("k", h);
  const auto cube = placeholder<float>("cube", 17, h, w);
  const auto inner = ops::cumsum(cube, 1);
  check(cube,
        compute("totals", shape(w, 17), [&](auto x, auto b) { return sum(inner(b, k, x), k); }));

  const auto integral = ops::cumsum(down, 1);
  check(grey, compute("box", grey.shape(), [&](auto y, auto x) {
          return integral(min(y + 2, h - 1), min(x + 2, w - 1)) -
                 integral(max(y - 2, 0), max(x - 2, 0));
        }));
}

TEST_CASE("the reader of a scan takes each step in the loop that computes it") {
  const auto rows = placeholder<float>("rows", h, w.about(1000));
  CHECK_THAT(schedule_of(rows, ops::cumsum(rows, 1)), says("_scan_stage.store_at("));
}

TEST_CASE("a recurrence with a long reduction in its step is accepted") {
  const auto weights = placeholder<float>("weights", w, w);
  const auto state = placeholder<float>("state", 3, w);
  const auto k = reduce_axis("k", w);
  const auto first = compute("first", shape(1, w), [&](auto, auto i) { return weights(0, i); });
  const auto step = compute("step", shape(3, w), [&](auto t, auto i) {
    return min(abs(sum(weights(i, k) * state(t - 1, k), k)), 8);
  });
  CHECK_THAT(schedule_of(weights, scan("hidden", first, step, state)), says("rfactor"));
}

TEST_CASE("a step that is said to be short has no parallel loop") {
  const auto samples = placeholder<float>("samples", h, w.about(6));
  const auto state = placeholder<float>("state", samples.shape());
  const auto first = compute("first", shape(1, w), [&](auto, auto c) { return samples(0, c); });
  const auto step = compute("step", samples.shape(),
                            [&](auto t, auto c) { return samples(t, c) - state(t - 1, c); });
  CHECK_THAT(schedule_of(samples, scan("filtered", first, step, state)),
             !says("step_stage.parallel"));
}

TEST_CASE("a running sum along the channels is inlined") {
  const auto sums = ops::cumsum(rgb, 2);
  CHECK_THAT(schedule_of(rgb, sums), says("scan_stage.compute_inline()") && says(".vectorize("));
}

TEST_CASE("a scan whose step has guards is not inlined") {
  const auto terms = placeholder<float>("terms", w, 8);
  const auto state = placeholder<float>("state", 8, w);
  const auto first = compute("first", shape(1, w), [&](auto, auto x) { return terms(x, 0); });
  const auto step = compute("step", shape(8, w), [&](auto t, auto x) {
    return select(x >= t, state(t - 1, x) + terms(x - t, t), 0) +
           select(x + t < w, state(t - 1, x) - terms(x + t, t), 0);
  });
  const auto steps = scan("steps", first, step, state);
  const auto out = compute("out", terms.shape(), [&](auto x, auto t) { return steps(t, x); });
  CHECK_THAT(schedule_of(terms, out), !says("steps_stage.compute_inline"));
}
