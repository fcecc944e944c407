// Threads that work together: through shared memory, shuffles and tensor cores.
#include <cmath>
#include <limits>
#include <string>
#include <tuple>
#include <vector>

#include "gpu/plans.hpp"
#include "harness/catch.hpp"

using namespace weft;
using namespace gpu_plans;

namespace {

constexpr auto n = dim("n");

template <class Out, class In>
std::vector<Out> results(const AnyPlan& plan, const std::vector<In>& input, std::int64_t count) {
  const gpu::Kernel kernel = harness::jit_for_gpu(lower(plan, gpu::cuda()));
  const gpu::Array on_device(input);
  gpu::Array<Out> output(count);
  kernel(gpu::view(on_device), gpu::view(output));
  return output.to_vector();
}

void reduce_across(const Stage<>& stage, std::int64_t threads, gpu::Index index = gpu::thread_x) {
  stage.bind(stage.split(stage.reduce_axis(0), threads)[1], index);
}

/// A warp for each 16 by 32 elements, and two warps in a block.
template <class Half>
AnyPlan tensor_core_gemm(bool is_transposed, bool is_staged) {
  return [=](Schedule& s) {
    const auto M = dim("M");
    const auto K = dim("K");
    const auto A = placeholder<Half>("A", is_transposed ? K : M, is_transposed ? M : K);
    const auto B = placeholder<Half>("B", is_transposed ? n : K, is_transposed ? K : n);
    const auto k = reduce_axis("k", K);
    const auto product = [&](auto a, auto b) { return sum(cast<float>(a) * cast<float>(b), k); };
    if (is_transposed) {
      s.args(A, B,
             compute("C", shape(M, n), [&](auto i, auto j) { return product(A(k, i), B(j, k)); }));
    } else {
      s.args(A, B,
             compute("C", shape(M, n), [&](auto i, auto j) { return product(A(i, k), B(k, j)); }));
    }
    const Stage<> c = s.stage("C");
    const auto [by, bx, rows, columns] = c.tile(c.axis(0), c.axis(1), 32, 32);
    const auto [warp, tile, row, column] = c.tile(rows, columns, 16, 16);
    const auto [slice, term] = c.split(c.reduce_axis(0), 16);
    c.reorder(warp, slice, tile, row, column, term).unroll(tile).tensorize(row, gpu::tensor_cores);
    c.bind(by, gpu::block_y).bind(bx, gpu::block_x).bind(warp, gpu::thread_y);
    for (const Stage<>& operand : is_staged ? c.inputs() : List<Stage<>>{}) {
      const Stage<> copy = c.cache_read(operand).compute_at(c, slice).double_buffer();
      copy.bind(copy.axis(0), gpu::thread_y).bind(copy.axis(1), gpu::thread_x);
    }
  };
}

const std::vector<harness::Values> gemm_sizes{{{"M", 32}, {"N", 32}, {"n", 32}, {"K", 48}},
                                              {{"M", 37}, {"N", 19}, {"n", 41}, {"K", 21}},
                                              {{"M", 4}, {"N", 4}, {"n", 4}, {"K", 0}},
                                              {{"M", 0}, {"N", 4}, {"n", 4}, {"K", 4}}};

}  // namespace

TEST_CASE("a vector add of any length is right") {
  CHECK(is_right(vector_add, {{{"n", 0}}, {{"n", 1}}, {{"n", 64}}, {{"n", 1000}}}));
}

TEST_CASE("a tiled product is right for ragged and empty extents") {
  CHECK(is_right(tiled_gemm({}), gemm_sizes));
  CHECK(is_right(tiled_gemm({.double_buffers = true}), gemm_sizes));
  CHECK(is_right(tiled_gemm({.double_buffers = true, .has_virtual_threads = true}), gemm_sizes));
  CHECK_THAT(emit_cuda(tiled_gemm({.double_buffers = true})), says("cp.async") && says("__ldg"));
  CHECK_THAT(emit_cuda(tiled_gemm({.double_buffers = true}), "old", gpu::cuda(75)),
             !says("cp.async"));
}

TEST_CASE("tensor cores multiply both kinds of 16-bit floats, in both layouts") {
  CHECK(is_right(tensor_core_gemm<float16>(false, true), gemm_sizes));
  CHECK(is_right(tensor_core_gemm<bfloat16>(true, true), gemm_sizes));
  CHECK(is_right(tensor_core_gemm<float16>(true, false), gemm_sizes));
  CHECK_THAT(emit_cuda(tensor_core_gemm<float16>(false, true)),
             says("mma.sync") && says("ldmatrix"));
  CHECK_THAT(refusal(tensor_core_gemm<float>(false, true)),
             says("two reads of float16 or of bfloat16"));
  CHECK_THAT(harness::refusal(tensor_core_gemm<float16>(false, true), gpu::cuda(75)), says("8.0"));
  CHECK(harness::Lowered(tensor_core_gemm<float16>(false, true)).is_right(gemm_sizes[1]));
}

TEST_CASE("an infinity stays in its own row and column of a ragged tile") {
  const float16 infinity(std::numeric_limits<float>::infinity());
  const std::vector<float16> a{infinity, float16(1), float16(2), float16(3)};
  const std::vector<float16> b{float16(1), float16(2), float16(4), infinity};
  std::vector<float> c(4);
  harness::OnGpu(lower(tensor_core_gemm<float16>(false, true), gpu::cuda()))(
      {view(a, 2, 2), view(b, 2, 2), view(c, 2, 2)});
  CHECK(c == std::vector<float>{INFINITY, INFINITY, 14, INFINITY});
}

TEST_CASE("vectors are read from odd offsets, short rows and any pointer") {
  const auto plan = [](Schedule& s) {
    const auto A = placeholder<float>("A", 6, n + 1);
    const auto B = compute("B", shape(6, n), [&](auto i, auto j) { return A(i, j + 1) - A(i, j); });
    s.args(A, B);
    const auto [vector, lane] = s[B].split(s[B].axis(1), 4);
    s[B].bind(s[B].axis(0), gpu::thread_x).bind(vector, gpu::block_x).vectorize(lane);
  };
  CHECK(is_right(plan, {{{"n", 4}}, {{"n", 5}}, {{"n", 14}}}));

  const gpu::Kernel kernel = harness::jit_for_gpu(lower(plan, gpu::cuda()));
  std::vector<float> squares(80);
  for (std::size_t i = 0; i < squares.size(); ++i) {
    squares[i] = static_cast<float>(i * i);
  }
  const gpu::Array a(squares);
  gpu::Array<float> b(49);
  for (const int offset : {0, 1}) {
    kernel(gpu::view(a.device_data() + offset, shape(6, 9), strides(12, 1)),
           gpu::view(b.device_data() + offset, 6, 8));
    const std::vector<float> got = b.to_vector();
    for (int i = 0; i < 48; ++i) {
      const int read = offset + i / 8 * 12 + i % 8;
      REQUIRE(got[offset + i] == static_cast<float>(2 * read + 1));
    }
  }
}

TEST_CASE("max gives NaN from either side") {
  const auto plan = [](Schedule& s) {
    const auto A = placeholder<float>("A", 2);
    const auto B = compute("B", shape(4), [&](auto i) {
      return select(i < 2, max(A(i % 2), A(1 - i % 2)),
                    select(i == 2, max(1, A(1)), max(A(0), NAN)));
    });
    s.args(A, B);
    s[B].bind(s[B].axis(0), gpu::thread_x);
  };
  for (const float result : results<float>(plan, std::vector<float>{1, NAN}, 4)) {
    CHECK(std::isnan(result));
  }
}

TEST_CASE("argmax across threads gives the lowest index of a tie") {
  for (const int threads : {2, 4, 40}) {
    const auto plan = [=](Schedule& s) {
      const auto A = placeholder<float>("A", 4);
      const auto k = reduce_axis("k", 4);
      const auto B = compute("B", shape(1), [&](auto) { return argmax(A(k), k); });
      s.args(A, B);
      reduce_across(s[B], threads);
    };
    CHECK(results<std::int64_t>(plan, std::vector<float>{1, 5, 5, 3}, 1)[0] == 1);
  }
}

TEST_CASE("a row maximum of negative numbers reads no inactive lane") {
  for (const int threads : {3, 11, 33, 49, 100}) {
    const auto plan = [=](Schedule& s) {
      const auto A = placeholder<float>("A", 7, n);
      const auto k = reduce_axis("k", n);
      const auto B = compute("B", shape(7), [&](auto i) { return reduce_max(A(i, k) - 20, k); });
      s.args(A, B);
      const auto [block, row] = s[B].split(s[B].axis(0), 3);
      s[B].bind(block, gpu::block_x).bind(row, gpu::thread_y);
      reduce_across(s[B], threads);
    };
    INFO(threads);
    CHECK(is_right(plan, {{{"n", threads}}, {{"n", 2}}, {{"n", 250}}, {{"n", 0}}}));
  }
}

TEST_CASE("a reducer of tuples works across threads that are not neighbours") {
  const auto plan = [](Schedule& s) {
    const auto span = comm_reducer(
        [](auto a, auto b) {
          return std::tuple(min(std::get<0>(a), std::get<0>(b)), std::get<1>(a) + std::get<1>(b));
        },
        std::tuple(127, 0));
    const auto A = placeholder<std::int8_t>("A", n, 5);
    const auto k = reduce_axis("k", n);
    const auto [least, total] = compute("B", shape(5), [&](auto j) {
      return span(std::tuple(A(k, j), cast<std::int64_t>(A(k, j))), k);
    });
    s.args(A, least, total);
    s[least].bind(s[least].axis(0), gpu::thread_x);
    reduce_across(s[least], 6, gpu::thread_y);
  };
  CHECK(is_right(plan, {{{"n", 50}}, {{"n", 4}}}));
}

TEST_CASE("all 64 threads reach the barrier when 48 elements are reversed, row after row") {
  const auto plan = [](Schedule& s) {
    const auto A = placeholder<float>("A", n, 48);
    const auto B = compute("B", shape(n, 48), [&](auto i, auto j) { return A(i, 47 - j); });
    s.args(A, B);
    s[B].bind(s[B].split(s[B].axis(1), 64)[1], gpu::thread_x);
    const auto copy = s[B].cache_read(A).compute_at(s[B], s[B].axis(0));
    copy.bind(copy.axis(1), gpu::thread_x);
  };
  CHECK(is_right(plan, {{{"n", 1}}, {{"n", 5}}}));
  // One is before the write, for the readers of the row before.
  CHECK_THAT(harness::Lowered(plan, gpu::cuda()).text(),
             says("    barrier\n    if thread_x < 48:\n      A.cache["));
}

TEST_CASE("shared stages that are given one storage wait for each other") {
  const auto plan = [](Schedule& s) {
    const auto A = placeholder<float>("A", 64);
    const auto P = compute("P", shape(64), [&](auto i) { return A(i) + 1; });
    const auto Q = compute("Q", shape(64), [&](auto i) { return P(63 - i) * 2; });
    const auto R = compute("R", shape(64), [&](auto i) { return A(i) * 3; });
    const auto S = compute("S", shape(64), [&](auto i) { return Q(i) + R(63 - i); });
    const auto T = compute("T", shape(64), [&](auto i) { return S(63 - i); });
    s.args(A, T);
    const auto [block, thread] = s[T].split(s[T].axis(0), 64);
    s[T].bind(block, gpu::block_x).bind(thread, gpu::thread_x);
    for (const char* name : {"P", "Q", "R", "S"}) {
      const Stage<> stage = s.stage(name);
      stage.compute_at(s[T], block).bind(stage.axis(0), gpu::thread_x);
    }
  };
  CHECK(is_right(plan));
  CHECK_THAT(emit_cuda(plan), says("weft_shared[512]") && !says("weft_shared[768]"));
}

TEST_CASE("a double buffer waits for its last readers, even in a loop of one iteration") {
  const auto plan = [](Schedule& s) {
    s.options().remove_unit_loops = false;
    const auto A = placeholder<float>("A", 3, 40);
    const auto B = compute("B", shape(3, 40), [&](auto i, auto j) { return A(i, 39 - j); });
    s.args(A, B);
    const auto [row, once] = s[B].split(s[B].axis(0), 1);
    s[B].bind(s[B].axis(1), gpu::thread_x);
    const auto copy = s[B].cache_read(A).compute_at(s[B], once).double_buffer();
    copy.bind(copy.axis(1), gpu::thread_x);
  };
  CHECK(is_right(plan));
}

TEST_CASE("launches pass tensors on through scratch, and a scan launches each step") {
  const auto plan = [](Schedule& s) {
    const auto A = placeholder<float>("A", n, 40);
    const auto B = compute("B", shape(n, 40), [&](auto i, auto j) { return A(i, 39 - j) + 1; });
    s.args(A, ops::cumsum(B, 0));
    s[B].bind(s[B].axis(0), gpu::block_x).bind(s[B].axis(1), gpu::thread_x);
    schedule_injective(s);
  };
  CHECK(is_right(plan, {{{"n", 1}}, {{"n", 6}}}));
}

TEST_CASE("all threads agree on the interior of a periodic border, where they meet barriers") {
  const auto plan = [](Schedule& s) {
    const auto taps = dim("taps");
    const auto signal = placeholder<float>("signal", n, 8);
    const auto weights = placeholder<float>("weights", taps, 8);
    const auto tap = reduce_axis("tap", taps);
    const auto k = reduce_axis("k", 8);
    const auto out = compute("out", shape(n), [&](auto i) {
      return sum(signal((i + tap) % n, k) * weights(tap, k), tap, k);
    });
    s.args(signal, weights, out);
    const auto [blocks, threads] = s[out].split(s[out].axis(0), 32);
    s[out].bind(blocks, gpu::block_x).bind(threads, gpu::thread_x);
    const auto shared = s[out].cache_read(s[weights]).compute_at(s[out], tap);
    shared.bind(shared.axis(1), gpu::thread_x);
  };
  CHECK(is_right(plan, {{{"n", 64}, {"taps", 10}}}));
}
