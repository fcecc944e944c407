// The counts of `explain` against arithmetic, its findings, and what it refuses.
#include <algorithm>
#include <cstdint>
#include <string>

#include <weft/explain.hpp>
#include <weft/ops.hpp>

#include "harness/catch.hpp"

using namespace weft;

namespace {

constexpr auto h = dim("h");
constexpr auto w = dim("w");
constexpr auto in = placeholder<float>("in", h, w);
constexpr auto root = compute("root", shape(h, w), [](auto y, auto x) { return sqrt(in(y, x)); });
constexpr auto down = compute("down", shape(h - 2, w), [](auto y, auto x) {
  return root(y, x) + root(y + 1, x) + root(y + 2, x);
});

KernelReport explained(const AnyPlan& plan, const DimValues& dims = {{"h", 1002}, {"w", 800}}) {
  return explain(plan, dims, cpu::avx2());
}

StageReport stage(const KernelReport& report, const std::string& name) {
  const auto found = std::ranges::find(report.stages, name, &StageReport::name);
  REQUIRE(found != report.stages.end());
  return *found;
}

void vectorize_both(Schedule& s) {
  s.args(in, down);
  s[root].vectorize(s[root].axis(1));
  s[down].vectorize(s[down].axis(1));
}

}  // namespace

TEST_CASE("a stage at the root is computed once, into scratch of its whole size") {
  const KernelReport report = explained(vectorize_both);
  CHECK(stage(report, "root").place == "root");
  CHECK(stage(report, "root").lanes == 8);
  CHECK(stage(report, "root").evaluations == Approx(1));
  CHECK(stage(report, "root").scratch_bytes == 1002 * 800 * 4);
  CHECK(stage(report, "root").operations == 1002 * 800);
  CHECK(stage(report, "down").operations == 2 * 1000 * 800);
  CHECK(stage(report, "down").bytes == (1002 + 1000) * 800 * 4);
  CHECK(stage(report, "root").share + stage(report, "down").share == Approx(1));
  CHECK_THAT(to_string(report), says("`root` fills 3.06 MiB of scratch"));
}

TEST_CASE("rows that overlap are computed again, unless a window slides") {
  const auto by_rows = [](Schedule& s) {
    vectorize_both(s);
    s[root].compute_at(s[down], s[down].axis(0));
  };
  const KernelReport again = explained(by_rows);
  CHECK(stage(again, "root").place == "at axis0 of down");
  CHECK(stage(again, "root").evaluations == Approx(3.0 * 1000 / 1002));
  CHECK_THAT(again.findings.at(0).cause, says("each element of `root` is computed 2.99 times"));
  CHECK_THAT(again.findings.at(0).fix, says("store_at"));

  const KernelReport sliding = explained([&](Schedule& s) {
    by_rows(s);
    s[root].store_root();
  });
  CHECK(stage(sliding, "root").evaluations == Approx(1));
  CHECK(stage(sliding, "root").scratch_bytes == 4 * 800 * 4);
}

TEST_CASE("an inlined stage is evaluated once for each distinct read") {
  const KernelReport report = explained([](Schedule& s) {
    s.args(in, down);
    s[root].compute_inline();
    s[down].vectorize(s[down].axis(1));
  });
  CHECK(stage(report, "root").place == "inlined");
  CHECK(stage(report, "root").evaluations == Approx(3.0 * 1000 / 1002));
  CHECK(stage(report, "down").operations == 5 * 1000 * 800);
  CHECK_THAT(to_string(report), says("`root` is inlined"));
}

TEST_CASE("a GEMM has two operations for each term, however it is blocked") {
  const auto other = placeholder<float>("other", w, h);
  const KernelReport report = explained(
      [&](Schedule& s) {
        s.args(in, other, ops::matmul(in, other));
        auto_schedule(s);
      },
      {{"h", 960}, {"w", 1000}});
  CHECK(report.operations() == Approx(2.0 * 960 * 960 * 1000).epsilon(0.02));
  CHECK(report.stages.back().evaluations == Approx(1).epsilon(0.02));
  CHECK(report.stages.back().bottleneck == Bottleneck::arithmetic);
  CHECK(report.findings.empty());
}

TEST_CASE("each cause of lost speed is named, with the read that causes it") {
  const auto of = [](const auto& result, int vectorized = -1) {
    return to_string(explained([&](Schedule& s) {
      s.args(in, result);
      if (vectorized >= 0) {
        s[result].vectorize(s[result].axis(vectorized));
      }
    }));
  };
  CHECK_THAT(of(root),
             says("`root` is computed one element at a time") && says("`root` runs on one thread"));
  const auto sparse = [](auto y, auto x) { return in(y, 19 * x); };
  CHECK_THAT(of(compute("copied", shape(h, w / 19), sparse), 1),
             says("`in(axis0, axis1 * 19)` would be loaded lane by lane"));
  CHECK_THAT(
      of(compute("raised", shape(h, w / 19), [&](auto y, auto x) { return exp(sparse(y, x)); }), 1),
      says("`in(axis0, axis1 * 19)` is loaded lane by lane"));
  const auto pairs = [](auto y, auto x) { return in(y, 2 * x) + in(y, (2 * x) + 1); };
  CHECK_THAT(of(compute("brief", shape(h, w / 200), pairs), 1),
             says("shorter than a vector") && !says("lane by lane"));
  CHECK_THAT(of(compute("turned", shape(w, h), [](auto y, auto x) { return in(x, y); })),
             says("each access of `in(axis1, axis0)` takes another cache line"));
  const auto k = reduce_axis("k", w);
  CHECK_THAT(of(compute("sums", shape(h), [&](auto y) { return sum(in(y, k), k); })),
             says("Each term of `sums` waits for the one before it"));
  CHECK_THAT(of(compute("gamma", in.shape(), [](auto y, auto x) { return cbrt(in(y, x)); }), 1),
             says("calls the C library's cbrt"));
  CHECK_THAT(of(compute("wave", in.shape(), [](auto y, auto x) { return sin(in(y, x)); })),
             says("one element at a time") && !says("C library"));
  const auto few = [](Schedule& s) { s.args(in, root); };
  CHECK_THAT(to_string(explained(few, {{"h", 9000}, {"w", 2}})), says("average extent of 2"));
}

TEST_CASE("the report is of the variant that the extents select") {
  const auto plan = [](Schedule& s) {
    s.args(in, root);
    s.specialize(w >= 64, [&] { s[root].vectorize(s[root].axis(1)); });
  };
  CHECK(explained(plan, {{"w", 64}}).stages.at(0).lanes == 8);
  CHECK(explained(plan, {{"w", 63}}).stages.at(0).lanes == 1);
}

TEST_CASE("a dim that is not given has its estimate, and empty extents are fine") {
  const auto pixels = placeholder<float>("pixels", h, dim("c").about(3));
  const auto plan = [&](Schedule& s) { s.args(pixels, ops::cumsum(pixels, 0)); };
  CHECK(explained(plan, {}).dims == DimValues{{"c", 3}, {"h", 1024}});
  CHECK_THAT(to_string(explained(plan, {{"h", 0}})), !says("nan") && !says("inf"));
}

TEST_CASE("explain refuses what no call could have") {
  CHECK_THROWS_WITH(explained(vectorize_both, {{"width", 4}}),
                    says("no dim \"width\"; it has h, w"));
  CHECK_THROWS_WITH(explained(vectorize_both, {{"h", -4}}), says("h is -4"));
  CHECK_THROWS_WITH(explain(vectorize_both, gpu::cuda()), says("the target is a GPU"));
}

TEST_CASE("a variant for multiples of a large number is counted like any other") {
  const auto plan = [](Schedule& s) {
    s.args(in, root);
    s.specialize(w % 32 == 0, [&] { s[root].vectorize(s[root].axis(1)); });
  };
  CHECK(stage(explained(plan, {{"h", 10}, {"w", 3200}}), "root").lanes == 8);
  CHECK(stage(explained(plan, {{"h", 10}, {"w", 3201}}), "root").lanes == 1);
}
