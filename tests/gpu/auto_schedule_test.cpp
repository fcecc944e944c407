// The automatic schedules for a GPU: that they are right, and that they use what the GPU has.
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <string>
#include <vector>

#include <weft/ops/all.hpp>
#include <weft/plan.hpp>

#include "gpu/plans.hpp"
#include "harness/catch.hpp"
#include "harness/data.hpp"

using namespace weft;
using namespace gpu_plans;

namespace {

constexpr auto M = dim("M");
constexpr auto N = dim("N");
constexpr auto X = placeholder<float>("X", M, N);

const std::vector<harness::Values> sizes{
    {{"M", 70}, {"N", 131}}, {{"M", 2}, {"N", 1100}}, {{"M", 0}, {"N", 4}}, {{"M", 4}, {"N", 0}}};

/// For a function of `X` whose sums are not exact.
void check_is_close(const AnyPlan& plan) {
  const harness::OnGpu kernel(lower(plan, gpu::cuda()));
  for (const auto& [rows, columns] : {std::pair{9, 131}, std::pair{2, 3500}}) {
    const std::vector<float> x = harness::numbers<float>(std::int64_t{rows} * columns);
    std::vector<float> got(x.size());
    std::vector<float> expected(x.size());
    kernel({view(x, rows, columns), view(got, rows, columns)});
    reference(plan)(view(x, rows, columns), view(expected, rows, columns));
    CHECK(std::ranges::equal(got, expected, [](float a, float b) {
      return std::abs(a - b) <= 1e-5F * std::abs(b) + 1e-7F;
    }));
  }
}

}  // namespace

TEST_CASE("elementwise stages become one launch of vectors") {
  const auto Y = compute("Y", shape(M, N), [](auto i, auto j) { return X(i, j) * 2; });
  const auto Z = compute("Z", shape(M, N), [=](auto i, auto j) { return Y(i, j) + X(i, 0); });
  CHECK(is_right(automatic(X, Z), sizes));
  CHECK(launches_in(automatic(X, Z)) == 1);
  const auto injective = [=](Schedule& s) {
    s.args(X, Z);
    schedule_injective(s);
  };
  CHECK_THAT(emit_cuda(injective), says("op::read<4") && says("op::store<4"));
}

TEST_CASE("a transposition goes through padded shared memory") {
  CHECK(is_right(automatic(X, ops::transpose(X)), sizes));
  CHECK_THAT(emit_cuda(automatic(X, ops::transpose(X))), says("weft_shared[0]") && says(" * 65"));
}

TEST_CASE("reductions share their terms among threads, and among blocks if they must") {
  CHECK(is_right(automatic(X, ops::sum(X, {1})), sizes));
  CHECK(is_right(automatic(X, ops::argmax(X)), sizes));
  CHECK(is_right(automatic(X, ops::sum(X, {0})), {sizes[0], {{"M", 600}, {"N", 9}}, sizes[2]}));
  CHECK(is_right(automatic(X, ops::sum(X, {0, 1})), sizes));
  CHECK_THAT(emit_cuda(automatic(X, ops::sum(X, {1}))), says("__shfl_sync"));
  CHECK(launches_in(automatic(X, ops::sum(X, {1}))) == 1);
  CHECK(launches_in(automatic(X, ops::sum(X, {0, 1}))) == 2);
}

TEST_CASE("softmax and the norms are one launch each") {
  for (const AnyPlan& plan : {automatic(X, ops::softmax(X)), automatic(X, ops::layer_norm(X)),
                              automatic(X, ops::rms_norm(X))}) {
    CHECK(launches_in(plan) == 2);  // A call makes the one for long rows, or the other.
    check_is_close(plan);
  }
  const auto rows = placeholder<float>("rows", M, 8192);
  CHECK(launches_in(automatic(rows, ops::softmax(rows))) == 1);
  CHECK(launches_in(automatic(rows, ops::layer_norm(rows))) == 1);
  CHECK(launches_in(automatic(rows, ops::rms_norm(rows))) == 1);
}

TEST_CASE("products are tiled, and those of 16-bit floats get tensor cores") {
  const auto W = placeholder<float>("W", N, 68);
  CHECK(is_right(automatic(X, W, ops::matmul(X, W)),
                 {{{"M", 130}, {"N", 19}}, {{"M", 4}, {"N", 0}}}));
  CHECK_THAT(emit_cuda(automatic(X, W, ops::matmul(X, W))), says("cp.async"));

  const auto A = placeholder<float16>("A", 2, 36, 72);
  const auto B = placeholder<float16>("B", 34, 72);
  const AnyPlan halves = automatic(A, B, ops::matmul(A, B, {.transpose_b = true}));
  CHECK(is_right(halves));
  CHECK_THAT(emit_cuda(halves), says("mma.sync") && says("ldmatrix"));

  const auto P = placeholder<std::int8_t>("P", 20, 33);
  const auto Q = placeholder<std::int8_t>("Q", 33, 40);
  CHECK(is_right(automatic(P, Q, ops::matmul(P, Q))));
}

TEST_CASE("convolutions are tiled like products") {
  const auto image = placeholder<float>("image", 2, 9, 11, 8);
  const auto weights = placeholder<float>("weights", 3, 3, 8, 36);
  const AnyPlan strided =
      automatic(image, weights, ops::conv(image, weights, {.stride = 2, .padding = 1}));
  CHECK(is_right(strided));
  CHECK_THAT(to_string(lower(strided, gpu::cuda())), says("weights.cache") && says("padded.cache"));

  const auto planes = placeholder<float>("planes", 1, 4, 6, 19);
  const auto filters = placeholder<float>("filters", 10, 4, 3, 3);
  CHECK(is_right(automatic(
      planes, filters, ops::conv(planes, filters, {.layout = ops::ImageLayout::channels_first}))));

  const auto halves = placeholder<bfloat16>("halves", 1, 3, 18, 16);
  const auto taps = placeholder<bfloat16>("taps", 3, 3, 16, 16);
  const AnyPlan cores = automatic(halves, taps, ops::conv(halves, taps, {.padding = 1}));
  CHECK(is_right(cores));
  CHECK_THAT(emit_cuda(cores), says("mma.sync"));
}

TEMPLATE_TEST_CASE("a deep product keeps its small terms", "", float, float16) {
  // The first term is so large that an accumulator which holds it rounds all others away.
  constexpr int depth = std::same_as<TestType, float> ? 4096 : 40'000;
  const auto A = placeholder<TestType>("A", 16, depth);
  const auto B = placeholder<TestType>("B", depth, 16);
  const auto k = reduce_axis("k", depth);
  const auto C = compute("C", shape(16, 16), [=](auto i, auto j) {
    return sum(cast<float>(A(i, k)) * cast<float>(B(k, j)), k);
  });
  const double root = std::same_as<TestType, float> ? 0x1p12 : 0x1p14;
  const auto a = harness::tabulate<TestType>(
      16 * depth, [=](std::int64_t i) { return i % depth == 0 ? root : 1; });
  const auto b =
      harness::tabulate<TestType>(16 * depth, [=](std::int64_t i) { return i < 16 ? root : 1; });
  std::vector<float> c(256);
  harness::OnGpu(lower(automatic(A, B, C), gpu::cuda()))(
      {view(a, 16, depth), view(b, depth, 16), view(c, 16, 16)});
  const double exact = (root * root) + depth - 1;
  CHECK(std::ranges::all_of(c, [=](float got) { return std::abs(got - exact) < 1e-4 * exact; }));
}

TEST_CASE("long sums across and along memory keep their small terms") {
  constexpr int terms = 200'000;
  const int axis = GENERATE(0, 1);
  const auto x = harness::tabulate<float>(std::int64_t{3} * terms, [=](std::int64_t i) {
    const std::int64_t term = axis == 0 ? i / 3 : i % terms;
    return term == 0 ? 0x1p24 : 1;
  });
  std::vector<float> totals(3);
  harness::OnGpu(lower(automatic(X, ops::sum(X, axis)), gpu::cuda()))(
      {axis == 0 ? view(x, terms, 3) : view(x, 3, terms), view(totals)});
  const double exact = 0x1p24 + terms - 1;
  CHECK(
      std::ranges::all_of(totals, [=](float got) { return std::abs(got - exact) < 1e-4 * exact; }));
}

TEST_CASE("a tile that is clamped at both ends still has a constant size") {
  const auto wide = placeholder<float>("wide", M + 2, N + 2);
  const auto k = reduce_axis("k", N);
  const auto sums = compute("sums", shape(N + 2, 3), [=](auto i, auto j) {
    return sum(select(i < 2, 1.0F, X(i - 2, k)) + wide(j, k), k);
  });
  const auto out =
      compute("out", shape(M, N), [=](auto i, auto j) { return sums(i, 0) + wide(0, j); });
  const auto plan = [=](Schedule& s) {
    s.args(X, wide, out);
    auto_schedule(s);
  };
  CHECK(is_right(plan, {{{"M", 70}, {"N", 69}}, {{"M", 5}, {"N", 5}}}));
}
