#include <cstdint>
#include <future>
#include <string>
#include <vector>

#include <weft/graph/run/memory_plan.hpp>
#include <weft/support/files.hpp>

#include "graph/programs.hpp"
#include "harness/on_gpu.hpp"
#include "harness/random.hpp"

using namespace weft;
using namespace programs;
using graph::parse;

namespace {

/// Its sums are exact.
graph::Module layers(const std::string& rows) {
  const graph::Module module =
      parse("def @main(%x: Tensor[(" + rows +
            R"(, 20), float32], %w: Tensor[(20, 20), float32], %times: int32) {
    @iterate(fn (%y) { mod(nn.relu(nn.dense(%y, %w) - 3f), 5f) }, %times)(%x) })");
  return graph::bind_parameters(module, {{"w", counting({20, 20}, -100)}});
}

}  // namespace

TEST_CASE("kernels are compiled once, for all values of the symbols, and threads share them") {
  const detail::TemporaryDirectory cache(detail::system_temporary_directory());
  const graph::Module module = layers("n");
  const graph::Executable built =
      graph::build(module, {.jit = {.compiler = WEFT_TEST_CXX, .cache_directory = cache.path()}});
  CHECK(built.report().kernels == 3);
  std::vector<std::future<bool>> calls;
  for (const int rows : {0, 1, 7, 30}) {
    calls.push_back(std::async(std::launch::async, [&, rows] {
      return built(counting({rows, 20}), 3) == graph::evaluate(module, counting({rows, 20}), 3);
    }));
  }
  for (std::future<bool>& each : calls) {
    CHECK(each.get());
  }
  CHECK_THROWS_WITH(
      built(counting({2, 21}), 3),
      "argument %x: expected Tensor[(n, 20), float32], but found Tensor[(2, 21), float32]");
}

TEST_CASE("a module is built for a GPU") {
  const graph::Module module = layers("9");
  const graph::Executable built = graph::build(
      module, {.target = gpu::cuda(), .jit = {.compiler = harness::emulator(), .cache_bytes = 0}});
  CHECK(built(counting({9, 20}), 2) == graph::evaluate(module, counting({9, 20}), 2));
}

TEST_CASE("constant weights are packed when the module is built") {
  std::vector<int> ranks;
  const graph::Expr x = graph::var("x", graph::tensor_type<float>({8, 24}));
  const graph::Expr weights = counting({70, 24}, -800);
  const graph::Module module(graph::op("nn.dense", {x, weights}) +
                             graph::stop_fusion(graph::op("nn.dense", {x * 2.0F, weights})));
  std::mutex mutex;
  const graph::Executable built =
      graph::build(module, {.builder = [&](const Module& kernel) {
                     const std::scoped_lock lock(mutex);
                     ranks.push_back(interpret(kernel).parameters()[1].rank);
                     return interpret(kernel);
                   }});
  CHECK(ranks == std::vector{3, 3});
  CHECK(built(counting({8, 24})) == graph::evaluate(module, counting({8, 24})));
}

TEST_CASE("a tuning log gives the kernels their schedules") {
  const detail::TemporaryDirectory directory(detail::system_temporary_directory());
  const graph::Module module = layers("n");
  graph::BuildOptions options{.tuning_log = directory.path() / "log",
                              .sample_extents = {{"n", 12}}};
  const std::vector<tune::SearchTask> tasks = graph::extract_tasks(module, options);
  REQUIRE(tasks.size() == 3);
  CHECK(tasks[0].flops() > 2 * 12 * 20 * 20);
  CHECK(tasks[0].options().constants == std::vector<std::string>{"input1"});

  // The schedule that does nothing has no vectors.
  tune::append_to_log(options.tuning_log,
                      {tasks[0].key(), options.target, "any", {}, {.seconds = 1}});
  std::atomic<int> vectorized = 0;
  options.builder = [&](const Module& kernel) {
    vectorized += to_string(kernel).find("fma") != std::string::npos &&
                          to_string(kernel).find("broadcast") != std::string::npos
                      ? 1
                      : 0;
    return interpret(kernel);
  };
  const graph::Executable built = graph::build(module, options);
  CHECK(built.report().tuned_kernels == 1);
  CHECK(vectorized == 0);
  CHECK(built(counting({5, 20}), 2) == graph::evaluate(module, counting({5, 20}), 2));
  options.sample_extents["n"] = 13;
  CHECK(graph::build(module, options).report().tuned_kernels == 0);
  CHECK(vectorized == 1);
}

TEST_CASE("the memory plan uses a buffer again") {
  graph::Expr x = graph::var("x", graph::tensor_type<float>({1000}));
  for (int i = 0; i < 20; ++i) {
    x = graph::stop_fusion(x + 1.0F);
  }
  const graph::Executable built = build_checked(graph::Module(x));
  CHECK(built.report().kernels == 1);
  CHECK(built.report().kernel_calls == 20);
  CHECK(built.report().tensor_bytes < 12'000);
  const graph::Value first = built(counting({1000}));
  CHECK(built(counting({1000}, 5)) == counting({1000}, 25));
  CHECK(first == counting({1000}, 20));
}

TEST_CASE("a buffer is kept while a reshaped view of it lives") {
  const std::string start =
      R"(def @churn(%x: Tensor[(4, 4), float32]) { -stop_fusion(-stop_fusion(%x * 3f)) }
    def @main(%x: Tensor[(4, 4), float32], %c: bool) {
      %a = stop_fusion(%x + 1f);
      %view = reshape(reshape(%a, newshape=[16]), newshape=[2, 8]);
      %later = reshape(stop_fusion(stop_fusion(stop_fusion(%a * 2f) * 2f) * 2f), newshape=[2, 8]);)";
  for (const char* end :
       {"%view + %later", "(%view, -%later)", "%later + if (%c) { %view } else { %later }",
        "%view + reshape(@churn(%x), newshape=[2, 8])",
        "let %f = fn () { %view }; (@churn(%x), @id(%f)())"}) {
    INFO(end);
    const graph::Module module = parse(start + end + '}');
    const graph::Executable built = build_checked(module);
    const graph::Value result = built(counting({4, 4}), true);
    built(counting({4, 4}, 50), true);
    CHECK(result == graph::evaluate(module, counting({4, 4}), true));
  }
}

TEST_CASE("what an arena hands out never overlaps, and all of it comes back") {
  harness::Random random(3);
  graph::detail::ArenaAllocator arena;
  std::map<std::size_t, std::size_t> taken;
  for (int step = 0; step < 2000 || !taken.empty(); ++step) {
    if (taken.empty() || (step < 2000 && random.one_in(2))) {
      const std::size_t bytes = random.between(1, 40);
      REQUIRE(taken.emplace(arena.take(bytes), bytes).second);
    } else {
      const auto given =
          taken.extract(std::next(taken.begin(), random.below(static_cast<int>(taken.size()))));
      arena.give_back(given.key(), given.mapped());
    }
    for (std::size_t end = 0; const auto& [offset, bytes] : taken) {
      REQUIRE((std::exchange(end, offset + bytes) <= offset && end <= arena.size));
    }
  }
  CHECK(arena.take(arena.size) == 0);
}
