// What the GPU's tests share: a few plans, and a check of a plan on every way that there is to run
// it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <weft/cuda.hpp>

#include "harness/lowered.hpp"
#include "harness/on_gpu.hpp"

namespace gpu_plans {

using namespace weft;

/// Whether the interpreter and the emitted CUDA agree exactly with the reference, for each of
/// `calls`. The emulator has three orders for its threads, so each call is made three times.
inline bool is_right(const AnyPlan& plan, const std::vector<harness::Values>& calls = {{}},
                     const Target& target = gpu::cuda()) {
  const harness::Lowered lowered(plan, target);
  const harness::AnyKernel kernel{harness::OnGpu(lowered.function())};
  bool right = true;
  for (const harness::Values& values : calls) {
    const std::vector<harness::Array> expected = lowered.run(reference(plan, target), values);
    right = right && lowered.run(interpret(lowered.function()), values) == expected;
    for (int order = 0; order < 3; ++order) {
      right = right && lowered.run(kernel, values) == expected;
    }
  }
  return right;
}

template <class... Tensors>
AnyPlan automatic(const Tensors&... arguments) {
  return [=](Schedule& s) {
    s.args(arguments...);
    auto_schedule(s);
  };
}

inline int count_in(const std::string& text, std::string_view word) {
  int count = 0;
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    ++count;
  }
  return count;
}

inline int launches_in(const AnyPlan& plan) { return count_in(emit_cuda(plan), "__global__"); }

inline std::string refusal(const AnyPlan& plan) { return harness::refusal(plan, gpu::cuda()); }

inline void bind_in_blocks(const Stage<>& stage, Axis loop, std::int64_t threads) {
  const auto [block, thread] = stage.split(loop, threads);
  stage.bind(block, gpu::block_x).bind(thread, gpu::thread_x);
}

inline void vector_add(Schedule& s) {
  const auto n = dim("n");
  const auto A = placeholder<float>("A", n);
  const auto B = placeholder<float>("B", n);
  const auto C = compute("C", shape(n), [&](auto i) { return A(i) + B(i); });
  s.args(A, B, C);
  bind_in_blocks(s[C], s[C].axis(0), 64);
}

struct GemmOptions {
  bool double_buffers = false;
  bool has_virtual_threads = false;
  int stages = 2;
};

/// Each block of 8 by 8 threads makes 16 by 16 elements, from slices of 8 terms.
inline AnyPlan tiled_gemm(const GemmOptions& options) {
  return [=](Schedule& s) {
    const auto A = placeholder<float>("A", dim("M"), dim("K"));
    const auto B = placeholder<float>("B", dim("K"), dim("N"));
    const auto k = reduce_axis("k", dim("K"));
    const auto C = compute("C", shape(dim("M"), dim("N")),
                           [&](auto i, auto j) { return sum(A(i, k) * B(k, j), k); });
    s.args(A, B, C);
    const auto [by, bx, rows, columns] = s[C].tile(s[C].axis(0), s[C].axis(1), 16, 16);
    const auto [half, ty] = s[C].split(rows, 8);
    const auto [tx, lane] = s[C].split(columns, 2);
    const auto [slice, term] = s[C].split(s[C].reduce_axis(0), 8);
    if (options.has_virtual_threads) {
      s[C].reorder(half, ty, tx, slice, term, lane).bind(half, gpu::virtual_thread);
    } else {
      s[C].reorder(ty, tx, slice, term, half, lane).unroll(half);
    }
    s[C].bind(by, gpu::block_y)
        .bind(bx, gpu::block_x)
        .bind(ty, gpu::thread_y)
        .bind(tx, gpu::thread_x);
    s[C].vectorize(lane).cache_write(tx);
    if (options.stages != 2) {
      s[C].pragma(slice, "pipeline_stages", options.stages);
    }
    for (const Stage<>& operand : s[C].inputs()) {
      const Stage<> copy = s[C].cache_read(operand).compute_at(s[C], slice);
      const auto [pair, in_pair] = copy.split(copy.axis(1), 2);
      copy.bind(copy.axis(0), gpu::thread_y).bind(pair, gpu::thread_x).vectorize(in_pair);
      if (options.double_buffers) {
        copy.double_buffer();
      }
    }
  };
}

}  // namespace gpu_plans
