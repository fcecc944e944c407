// GEMMs on tensor cores: swizzles, deep pipelines, padded tiles, epilogues and split-K.
#include <cstdint>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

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

TEST_CASE("the interpreter reports a read of a copy that is still in flight") {
  const AnyPlan plan = tiled_gemm({.double_buffers = true, .stages = 3});
  const harness::Lowered lowered(plan, gpu::cuda());
  nlohmann::json saved = nlohmann::json::parse(to_json(lower(plan, gpu::cuda())));
  nlohmann::json& function = saved["functions"][0];
  for (nlohmann::json& statement : function["statements"]) {
    if (statement["kind"] == "barrier" && statement.contains("value")) {
      statement["value"] = function["expressions"].size();
    }
  }
  function["expressions"].push_back(nlohmann::json::parse(
      R"({"op": "constant", "type": "index", "lanes": 1, "operands": [], "bits": 2})"));
  CHECK_THROWS_WITH(
      lowered.run(interpret(module_from_json(saved.dump())), {{"M", 16}, {"N", 16}, {"K", 40}}),
      says("is read before its asynchronous store is complete"));
}

TEST_CASE("a large GEMM has three stages, swizzled operands and no padding") {
  const std::string loops = loops_of(square_product<float16>(4096));
  CHECK_THAT(loops, says("A.cache: float16[128, 64, 3]") && says("bit_xor") &&
                        says("weft.load_transposed_matrices") && !says("weft.load_rows"));
}

TEST_CASE("ragged tiles are padded with zeros as they are copied") {
  const auto A = placeholder<float16>("A", dim("M"), dim("K"));
  const auto B = placeholder<float16>("B", dim("K"), dim("N"));
  const AnyPlan plan = automatic(A, B, ops::matmul(A, B));
  CHECK_THAT(loops_of(plan), !says("reinterpret<uint16>"));
  // The harness adds an element to each row, so those of the first call are aligned.
  CHECK(is_right(plan, {{{"M", 5}, {"N", 23}, {"K", 71}},
                        {{"M", 18}, {"N", 4}, {"K", 6}},
                        {{"M", 2}, {"N", 2}, {"K", 0}}}));
}

TEST_CASE("tensor cores take either operand transposed") {
  const auto [flips_a, flips_b] = GENERATE(std::pair{false, true}, std::pair{true, false});
  const auto A = placeholder<bfloat16>("A", 64, 64);
  const auto B = placeholder<bfloat16>("B", 64, 64);
  const AnyPlan plan =
      automatic(A, B, ops::matmul(A, B, {.transpose_a = flips_a, .transpose_b = flips_b}));
  CHECK_THAT(loops_of(plan, gpu::cuda(90)), says("weft.mma") && says("bit_xor"));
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
  CHECK_THAT(source, says(" 98304,"));  // The bytes of the operands
  CHECK_THAT(loops_of(with_relu(float16{}, 4096, 4096, 4096)), says(" : 8] = per_lane("));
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

TEST_CASE("a fused GEMM fits in shared memory without the optional passes") {
  const auto A = placeholder<float16>("A", 4096, 4096);
  const auto B = placeholder<float16>("B", 4096, 4096);
  CHECK(refusal([&](Schedule& s) {
          s.options().remove_unit_loops = false;
          automatic(A, B, ops::relu(ops::matmul(A, B)))(s);
        }).empty());
}

TEST_CASE("a copy of all of K is not padded to a whole tile of rows") {
  const auto plan = [](Schedule& s) {
    const auto A = placeholder<float16>("A", 4, 4096);
    const auto B = placeholder<float16>("B", 4096, 16);
    const auto C = ops::matmul(A, B);
    s.args(A, B, C);
    const Stage<> c = s[C];
    const auto [block, row] = c.split(c.axis(0), 16);
    const auto [slice, term] = c.split(c.reduce_axis(0), 16);
    c.reorder(block, slice, term, row, c.axis(1))
        .bind(block, gpu::block_x)
        .tensorize(term, gpu::tensor_cores);
    c.cache_read(c.inputs()[0]).compute_at(c, block).set_scope(MemoryScope::shared);
    c.cache_read(c.inputs()[1]).compute_at(c, slice).set_scope(MemoryScope::shared);
  };
  CHECK_THAT(loops_of(plan), says("A.cache: float16[4, 4096]"));
}

TEST_CASE("virtual threads share a warp's stage, however it is laid out") {
  const auto spread = [](const Stage<>& stage) {
    const Axis rows = stage.axis(stage.dimensions() - 2);
    const Axis lane = stage.fuse(rows, stage.split(stage.axis(stage.dimensions() - 1), 2)[0]);
    stage.bind(lane, gpu::thread_x);
    return lane;
  };
  CHECK(is_right([&](Schedule& s) {
    const auto X = placeholder<float>("X", 8, 8);
    const auto own = compute("own", X.shape(), [&](auto i, auto j) { return X(i, j) * 2; });
    const auto tile = compute("tile", X.shape(), [&](auto i, auto j) { return own(i, j) + 1; });
    const auto out = compute("out", shape(2, 8, 8),
                             [&](auto v, auto i, auto j) { return tile(i, j) * X(0, v); });
    s.args(X, out);
    spread(s[out].bind(s[out].axis(0), gpu::virtual_thread));
    s[tile].compute_at(s[out], s[out].axis(0)).set_scope(MemoryScope::warp);
    s[own].compute_at(s[tile], spread(s[tile]));
  }));
}
