// GEMMs on tensor cores: swizzles, deep pipelines, padded tiles, epilogues, split-K and `wgmma`.
#include <cstdint>
#include <string>
#include <vector>

#include <weft/ops/all.hpp>

#include "gpu/plans.hpp"
#include "harness/catch.hpp"

using namespace weft;
using namespace gpu_plans;

namespace {

template <class T>
AnyPlan square_product(std::int64_t size) {
  const auto A = placeholder<T>("A", size, size);
  const auto B = placeholder<T>("B", size, size);
  return automatic(A, B, ops::matmul(A, B));
}

std::string loops_of(const AnyPlan& plan, const Target& target = gpu::cuda()) {
  return to_string(lower(plan, target).only().body());
}

}  // namespace

TEST_CASE("a pipeline of several stages waits only for its oldest copies") {
  const AnyPlan plan = tiled_gemm({.double_buffers = true, .stages = 4});
  CHECK_THAT(loops_of(plan), says("barrier 2\n") && says("float[16, 8, 4]"));
  // There are fewer slices than stages, and then more.
  CHECK(is_right(plan, {{{"M", 17}, {"N", 20}, {"K", 9}}, {{"M", 16}, {"N", 5}, {"K", 61}}}));
  CHECK_THAT(refusal(tiled_gemm({.double_buffers = true, .stages = 9})), says("from 2 to 8"));

  const Module module = lower(plan, gpu::cuda());
  CHECK(structural_equal(module_from_json(to_json(module)), module));
}

TEST_CASE("a large GEMM has three stages, swizzled operands and no padding") {
  const std::string loops = loops_of(square_product<float16>(4096));
  CHECK_THAT(loops, says("A.cache: float16[128, 64, 3]") && says("bit_xor") &&
                        says("weft.load_transposed_matrices") && !says("weft.load_rows"));
  CHECK_THAT(loops, !says("wgmma"));
  CHECK_THAT(loops_of(square_product<bfloat16>(4096), gpu::cuda(90)),
             says("weft.wgmma_bfloat16") && says(": 256, 16 by 256]") && !says("weft.mma"));
}

TEST_CASE("ragged tiles are padded with zeros as they are copied") {
  const auto A = placeholder<float16>("A", dim("M"), dim("K"));
  const auto B = placeholder<float16>("B", dim("K"), dim("N"));
  const AnyPlan plan = automatic(A, B, ops::matmul(A, B));
  const Target target = GENERATE(Target(gpu::cuda()), Target(gpu::cuda(90)));
  CHECK_THAT(loops_of(plan, target), !says("reinterpret<uint16>"));
  // The harness adds an element to each row, so those of the first call are aligned.
  CHECK(is_right(plan,
                 {{{"M", 5}, {"N", 23}, {"K", 71}},
                  {{"M", 18}, {"N", 4}, {"K", 6}},
                  {{"M", 2}, {"N", 2}, {"K", 0}}},
                 target));
}

TEST_CASE("wgmma takes either operand transposed") {
  const auto [flips_a, flips_b] = GENERATE(std::pair{false, true}, std::pair{true, false});
  const auto A = placeholder<bfloat16>("A", 64, 64);
  const auto B = placeholder<bfloat16>("B", 64, 64);
  const AnyPlan plan =
      automatic(A, B, ops::matmul(A, B, {.transpose_a = flips_a, .transpose_b = flips_b}));
  CHECK_THAT(loops_of(plan, gpu::cuda(90)), says("weft.wgmma") && !says("fragments"));
  CHECK(is_right(plan, {{}}, gpu::cuda(90)));

  const Module module = lower(plan, gpu::cuda(90));
  CHECK(emit_cuda(module_from_json(to_json(module))) == emit_cuda(module));
}

TEST_CASE("an elementwise reader of a product is in its launch, and in its shared memory") {
  const auto with_relu = []<class T>(T /*tag*/, std::int64_t rows, std::int64_t depth,
                                     std::int64_t columns) {
    const auto A = placeholder<T>("A", rows, depth);
    const auto B = placeholder<T>("B", depth, columns);
    return automatic(A, B, ops::relu(ops::matmul(A, B)));
  };
  CHECK(launches_in(with_relu(float{}, 4096, 4096, 4096)) == 1);
  const std::string source = emit_cuda(with_relu(float16{}, 4096, 4096, 4096));
  CHECK(count_in(source, "__global__") == 1);
  CHECK_THAT(source, says("op::store<8, op::aligned>") && says("98304, stream"));
  CHECK(is_right(with_relu(float{}, 19, 40, 35)));
  CHECK(is_right(with_relu(float16{}, 65, 64, 71), {{}}, gpu::cuda(90)));
}

TEST_CASE("a product of few tiles splits K among blocks") {
  const auto deep = [](std::int64_t side, std::int64_t depth) {
    const auto A = placeholder<float16>("A", side, depth);
    const auto B = placeholder<float16>("B", depth, side);
    return automatic(A, B, ops::matmul(A, B));
  };
  CHECK_THAT(loops_of(deep(128, 65'536)), says("block_x < 256:") && says("weft.mma"));
  CHECK(launches_in(deep(16, 1040)) == 2);
  CHECK(is_right(deep(16, 1040)));
}
