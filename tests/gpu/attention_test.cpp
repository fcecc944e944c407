// Attention on 16-bit floats: one launch with an online softmax.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include <weft/ops/all.hpp>

#include "gpu/plans.hpp"
#include "harness/catch.hpp"
#include "harness/data.hpp"

using namespace weft;
using namespace gpu_plans;

namespace {

using Halves = std::vector<float16>;

Halves wavy(std::int64_t size, double phase) {
  return harness::tabulate<float16>(
      size, [=](std::int64_t i) { return 2 * std::sin(static_cast<double>(i * i % 97) + phase); });
}

/// The values are at most 2, and the weights and the result are each rounded once.
bool is_close(const Halves& got, const Halves& wanted) {
  return std::ranges::equal(got, wanted, [](float16 a, float16 b) {
    const auto [x, y] = std::pair{static_cast<float>(a), static_cast<float>(b)};
    return std::abs(x - y) <= 0x1p-9F || (std::isnan(x) && std::isnan(y));
  });
}

/// A plan of Q, K, V and any `others`, on the interpreter and as CUDA.
class Attention {
 public:
  Attention(const AnyPlan& plan, const Target& target, std::int64_t width)
      : module_(lower(plan, target)),
        kernel_(module_),
        reference_(reference(plan, target)),
        width_(width) {}

  std::string loops() const { return to_string(module_.only().body()); }

  void check(std::int64_t queries, std::int64_t keys,
             const std::vector<AnyArgument>& others = {}) const {
    const Halves q = wavy(queries * width_, 0);
    const Halves k = wavy(keys * width_, 1);
    const Halves v = wavy(keys * width_, 2);
    const auto result_of = [&](const auto& call) {
      Halves out(q.size(), float16(-9.0F));
      std::vector<AnyArgument> arguments{view(q, queries, width_), view(k, keys, width_),
                                         view(v, keys, width_)};
      arguments.insert(arguments.end(), others.begin(), others.end());
      arguments.emplace_back(view(out, queries, width_));
      call(arguments);
      return out;
    };
    const Halves wanted = result_of([&](const auto& all) { reference_.call(all); });
    CHECK(is_close(result_of([&](const auto& all) { interpret(module_).call(all); }), wanted));
    CHECK(is_close(result_of(kernel_), wanted));
  }

 private:
  Module module_;
  harness::OnGpu kernel_;
  RuntimeKernel reference_;
  std::int64_t width_;
};

}  // namespace

TEST_CASE("attention is one launch, with no scratch and its scores in registers") {
  const auto Q = placeholder<float16>("Q", dim("batch"), 16, dim("length"), 64);
  const auto K = placeholder<float16>("K", dim("batch"), 16, dim("length"), 64);
  const auto V = placeholder<float16>("V", dim("batch"), 16, dim("length"), 64);
  const AnyPlan plan = automatic(Q, K, V, ops::attention(Q, K, V));
  const std::string source = emit_cuda(plan);
  CHECK(count_in(source, "__global__") == 1);
  // A warp's 16 queries by 64 keys are 32 scores for each lane.
  CHECK_THAT(source, says("mma.sync") && says("bytes[0] = 0;") && says("online_scores[32];") &&
                         says("op::flushed_exp2("));

  Trace trace;
  lower(
      [&](Schedule& s) {
        plan(s);
        trace = trace_from_json(to_json(Trace(s)));
      },
      gpu::cuda());
  const auto replayed = [&](Schedule& s) {
    s.args(Q, K, V, ops::attention(Q, K, V));
    trace.replay(s);
  };
  CHECK(emit_cuda(replayed) == source);
}

TEST_CASE("attention takes any numbers of queries and keys") {
  const auto Q = placeholder<float16>("Q", dim("L"), 64);
  const auto K = placeholder<float16>("K", dim("S"), 64);
  const auto V = placeholder<float16>("V", dim("S"), 64);
  const Attention attention(automatic(Q, K, V, ops::attention(Q, K, V)), gpu::cuda(90), 64);
  CHECK_THAT(attention.loops(), says("weft.mma"));
  attention.check(3, 140);
  attention.check(2, 0);
}

TEST_CASE("a query gets zeros if its mask hides all keys, and NaN if a score is one") {
  constexpr std::int64_t keys = 135;
  const auto Q = placeholder<float16>("Q", 5, 16);
  const auto K = placeholder<float16>("K", keys, 16);
  const auto V = placeholder<float16>("V", keys, 16);
  const auto mask = placeholder<float16>("mask", 5, keys);
  constexpr float infinity = std::numeric_limits<float>::infinity();
  // Row 1 sees nothing in its first block, and row 2 has its greatest scores in its last.
  const Halves bias = harness::tabulate<float16>(5 * keys, [&](std::int64_t i) {
    const std::int64_t key = i % keys;
    const float by_row[] = {-infinity, key < 130 ? -infinity : 0, static_cast<float>(key),
                            key == 7 ? NAN : 0, -60'000};
    return by_row[i / keys];
  });
  const AnyPlan plan = automatic(Q, K, V, mask, ops::attention(Q, K, V, mask, {.causal = true}));
  Attention(plan, gpu::cuda(), 16).check(5, keys, {view(bias, 5, keys)});
}

TEST_CASE("attention is found by its structure") {
  const auto Q = placeholder<float16>("Q", 20, 32);
  const auto K = placeholder<float16>("K", 37, 32);
  const auto V = placeholder<float16>("V", 37, 32);
  const auto scores = ops::matmul(Q, K, {.transpose_b = true});
  const AnyPlan plan = automatic(Q, K, V, ops::matmul(ops::softmax(scores), V));
  CHECK(launches_in(plan) == 1);
  Attention(plan, gpu::cuda(), 32).check(20, 37);

  CHECK(launches_in(automatic(Q, K, V, ops::relu(ops::attention(Q, K, V)))) == 2);

  const auto W = placeholder<float16>("W", 20, 32);
  const auto over_queries = ops::softmax(ops::matmul(Q, W, {.transpose_b = true}), 0);
  CHECK(launches_in(automatic(Q, W, ops::matmul(over_queries, W))) > 1);
}

TEST_CASE("online_softmax refuses what is not attention, and keeps the checks of what is") {
  const auto Q = placeholder<float16>("Q", 4, 16);
  const auto K = placeholder<float16>("K", dim("S"), 16);
  const auto V = placeholder<float16>("V", dim("T"), 16);
  const auto with_tiles = [&](const auto& out, std::int64_t keys) {
    return [=](Schedule& s) {
      s.args(Q, K, V, out);
      s[out].online_softmax(2, keys);
    };
  };
  CHECK_THAT(refusal(with_tiles(ops::matmul(Q, K, {.transpose_b = true}), 8)),
             says("the stage must be softmax"));
  CHECK_THAT(refusal(with_tiles(ops::attention(Q, K, V), 0)), says("size is out of range"));

  const RuntimeKernel on_cpu = interpret(with_tiles(ops::attention(Q, K, V), 3));
  const Halves data = wavy(7L * 16, 0);
  Halves got(4UL * 16);
  Halves wanted(got.size());
  const auto rows = [&](std::int64_t count) { return view(data.data(), count, 16); };
  on_cpu(rows(4), rows(7), rows(7), view(got, 4, 16));
  reference(with_tiles(ops::attention(Q, K, V), 3))(rows(4), rows(7), rows(7), view(wanted, 4, 16));
  CHECK(is_close(got, wanted));
  CHECK_THROWS_WITH(on_cpu(rows(4), rows(7), rows(6), view(got, 4, 16)),
                    says("the numbers of keys and of values"));
}
