// Tasks, knobs, and the schedules that the rules sketch.
#include <set>
#include <string>
#include <type_traits>
#include <vector>

#include "harness/catch.hpp"
#include "tune/tasks.hpp"

using namespace weft;
using namespace tune_tasks;

namespace {

void rows(Schedule& s) {
  const auto A = placeholder<float>("A", dim("M"), dim("N"));
  s.args(A, ops::sum(A, {1}));
}

/// The primitives that its sketches use. Each must be right.
std::string sketches_of(const AnyPlan& definition, tune::TaskOptions options, int count = 24) {
  Workshop workshop;
  const harness::Values values =
      options.samples.empty() ? harness::Values{} : options.samples[0].dims;
  const tune::SearchTask task(definition, std::move(options));
  std::string calls;
  for (const tune::Candidate& candidate :
       candidates_of(tune::search(task, workshop.pretending(count)))) {
    calls += to_cpp(candidate.trace);
    INFO(to_cpp(candidate.trace));
    if (harness::refusal(task.plan(candidate), task.options().target).empty()) {
      REQUIRE(harness::Lowered(task.plan(candidate), task.options().target).is_right(values));
    }
  }
  return calls;
}

}  // namespace

// What a temporary gives is a copy.
static_assert(!std::is_reference_v<decltype(tune::SearchTask(product).options())> &&
              !std::is_reference_v<decltype(tune::SearchTask(product).definition())> &&
              !std::is_reference_v<decltype(tune::SearchTask(product).key())> &&
              !std::is_reference_v<decltype(tune::Knobs().asked())> &&
              !std::is_reference_v<decltype(tune::Knobs().dims())>);

TEST_CASE("a task counts its arithmetic, and prints its stages") {
  const tune::SearchTask task(product);
  CHECK(task.flops() == 2 * 24 * 40 * 20);
  CHECK_THAT(
      to_string(task),
      says("A: float[24, 20]\n") &&
          says("C: float[24, 40] at (axis0, axis1) = sum over (k) of A[axis0, k] * B[k, axis1]"));
  const tune::SearchTask weighted(rows,
                                  {.samples = {{{{"M", 2}, {"N", 5}}, 3}, {{{"M", 1}, {"N", 4}}}}});
  CHECK(weighted.flops() == 34);
}

TEST_CASE("the key of a workload is stable, and covers what changes its best schedule") {
  const auto key = [](const AnyPlan& plan, tune::TaskOptions options = {}) {
    options.threads += 1;
    return tune::SearchTask(plan, options).key();
  };
  CHECK(key(product) == "f351d8b8d25eb354");  // Logs depend on it.
  CHECK(key(product) == key(product, {.target = cpu::neon(), .schedule = tiles_of_product}));
  const std::set<std::string> keys{
      key(product),
      key(doubling),
      key(product, {.threads = 1}),
      key(product, {.constants = {"B"}, .layout_rewriting = tune::LayoutRewriting::beforehand}),
      key(rows, {.samples = {{{{"M", 2}, {"N", 5}}}}}),
      key(rows, {.samples = {{{{"M", 5}, {"N", 2}}}}})};
  CHECK(keys.size() == 6);
}

TEST_CASE("a wrong task is refused") {
  using tune::SearchTask;
  const auto scheduled = [](Schedule& s) {
    product(s);
    auto_schedule(s);
  };
  CHECK_THROWS_WITH(SearchTask(scheduled), says("must schedule nothing"));
  CHECK_THROWS_WITH(SearchTask(rows), says("no value for the dim M"));
  CHECK_THROWS_WITH(SearchTask(product, {.samples = {{{{"M", 2}}}}}),
                    says("which the definition does not have"));
  CHECK_THROWS_WITH(SearchTask(product, {.samples = {{{}, 0}}}), says("weight"));
  CHECK_THROWS_WITH(SearchTask(product, {.constants = {"C"}}), says("C is no input"));
  CHECK_THROWS_WITH(SearchTask(rows, {.samples = {{{{"M", 2}, {"N", 5}}}}, .constants = {"A"}}),
                    says("has a dim in its shape"));
}

TEST_CASE("knobs take their defaults, or the options nearest to a config") {
  Schedule s(cpu::avx2());
  product(s);
  tune::Knobs knobs({{"rows", {2, 3}}, {"columns", {9}}, {"order", {2, 0, 1}}});
  tiles_of_product(s, knobs);
  CHECK(knobs.config() == tune::Config{{"rows", {2, 3}}, {"columns", {10}}, {"order", {2, 0, 1}}});
  CHECK(knobs.asked()[1].options ==
        std::vector<tune::Setting>{{1}, {2}, {4}, {5}, {8}, {10}, {16}, {20}, {32}, {40}});
  CHECK(knobs.extent(s.stage("C"), s.stage("C").loops()[0]) == 4);
  CHECK(knobs.choice("other", {7, 3}) == 7);
  CHECK_THROWS_WITH(knobs.flag("other"), says("asked twice"));
  CHECK_THROWS_WITH(knobs.choice("empty", {}), says("no options"));
}

TEST_CASE("the sketches for a CPU are right") {
  const tune::TaskOptions avx2{.target = cpu::avx2()};
  CHECK_THAT(sketches_of(product, avx2),
             says("cache_write") && says("cache_read") && says("parallel") && says("prefetch"));
  CHECK_THAT(sketches_of(rows, {.target = cpu::avx2(), .samples = {{{{"M", 18}, {"N", 70}}}}}),
             says("rfactor"));
  const auto layer = [](Schedule& s) {
    const auto image = placeholder<float>("image", 1, 5, 5, 3);
    const auto weights = placeholder<float>("weights", 3, 3, 3, 20);
    const auto result = ops::conv(image, weights, {.padding = 1});
    s.args(image, weights, ops::relu(result));
  };
  CHECK_THAT(sketches_of(layer, avx2),
             says("compute_inline") && says("compute_at") && says("compute_root"));
}

TEST_CASE("the loops over a constant tensor are unrolled") {
  const auto transform = [](Schedule& s) {
    const auto X = placeholder<float>("X", 4, 50);
    const auto T = compute("T", shape(4, 4), [](auto i, auto j) {
      return select(i == j, 1.0F, select(i < j, -1.0F, 0.0F));
    });
    const auto k = reduce_axis("k", 4);
    s.args(X,
           compute("Y", shape(4, 50), [&](auto i, auto j) { return sum(T(i, k) * X(k, j), k); }));
  };
  CHECK_THAT(sketches_of(transform, {.target = cpu::avx2()}),
             says("Y_stage.unroll(Y_stage.axis(0));\nY_stage.unroll(Y_stage.reduce_axis(0));"));
}

TEST_CASE("the sketches for a GPU are right") {
  CHECK_THAT(sketches_of(product, {.target = gpu::cuda()}, 10),
             says("cache_read") && says("thread_y"));
  CHECK_THAT(sketches_of(rows, {.target = gpu::cuda(), .samples = {{{{"M", 3}, {"N", 70}}}}}, 10),
             says("rfactor") && says("thread_x"));
}

TEST_CASE("a user's rules come first") {
  const auto own = [](Schedule& /*s*/, const Stage<>& stage, tune::Knobs& knobs) {
    stage.rename(knobs.split("own", stage, stage.axis(0))[0], "mine");
    return true;
  };
  Workshop workshop;
  const tune::SearchResult result =
      tune::search(tune::SearchTask(product, {.rules = {own}}), workshop.pretending(5));
  CHECK(result.best.config.size() == 1);
  CHECK_THAT(to_cpp(result.best.trace), says("mine") && !says("vectorize"));
}
