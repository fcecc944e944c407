// The workloads that are measured on a GPU, each with constant extents and with dims.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <weft/cuda.hpp>
#include <weft/ops/all.hpp>

namespace gpu_benchmarks {

using namespace weft;

using Extents = std::vector<std::int64_t>;

enum class Peer : std::uint8_t { device_copy, cublas, pytorch };

struct Workload {
  std::string name;
  Peer peer;
  DataType type;
  std::vector<Extents> shapes;  ///< Of the inputs, and then of the result
  AnyPlan with_constants{};     ///< These two call `args`, and schedule nothing.
  AnyPlan with_dims{};
  bool transposes_b = false;
  bool is_causal = false;
};

inline AnyPlan automatic(const AnyPlan& definition) {
  return [=](Schedule& s) {
    definition(s);
    auto_schedule(s);
  };
}

template <class... Tensors>
AnyPlan arguments(const Tensors&... tensors) {
  return [=](Schedule& s) { s.args(tensors...); };
}

/// `define` takes one square matrix, or two if `inputs` says so.
template <int inputs = 1, class Define>
Workload pass_over_memory(const char* name, int result_rank, const Define& define) {
  constexpr std::int64_t size = 8192;
  const auto over = [&](auto rows, auto columns) {
    const auto A = placeholder<float>("A", rows, columns);
    if constexpr (inputs == 1) {
      return arguments(A, define(A));
    } else {
      const auto B = placeholder<float>("B", rows, columns);
      return arguments(A, B, define(A, B));
    }
  };
  std::vector<Extents> shapes(inputs, {size, size});
  shapes.emplace_back(result_rank, size);
  Workload workload{name, Peer::device_copy, DataType::float32, shapes};
  workload.with_constants = over(size, size);
  workload.with_dims = over(dim("M"), dim("N"));
  return workload;
}

struct Gemm {
  std::int64_t m = 4096;
  std::int64_t k = 4096;
  std::int64_t n = 4096;
  bool transposes_b = false;
  bool has_relu = false;  ///< cuBLAS's time does not include it.
};

template <class T>
Workload gemm(const char* name, const Gemm& form) {
  const auto over = [&](auto m, auto k, auto n) {
    const auto A = placeholder<T>("A", m, k);
    const auto with = [&](const auto& B) {
      const auto C = ops::matmul(A, B, {.transpose_b = form.transposes_b});
      return form.has_relu ? arguments(A, B, ops::relu(C)) : arguments(A, B, C);
    };
    return form.transposes_b ? with(placeholder<T>("B", n, k)) : with(placeholder<T>("B", k, n));
  };
  const Extents b = form.transposes_b ? Extents{form.n, form.k} : Extents{form.k, form.n};
  Workload workload{
      name, Peer::cublas, detail::type_of<T>, {{form.m, form.k}, b, {form.m, form.n}}};
  workload.with_constants = over(form.m, form.k, form.n);
  workload.with_dims = over(dim("M"), dim("K"), dim("N"));
  workload.transposes_b = form.transposes_b;
  return workload;
}

/// With dims, the width of a head stays a constant, as it does in a model.
inline Workload attention(const char* name, std::int64_t width, bool is_causal) {
  constexpr std::int64_t batch = 4;
  constexpr std::int64_t heads = 16;
  constexpr std::int64_t length = 4096;
  const auto over = [&](auto sequences, auto positions) {
    const auto Q = placeholder<float16>("Q", sequences, heads, positions, width);
    const auto K = placeholder<float16>("K", sequences, heads, positions, width);
    const auto V = placeholder<float16>("V", sequences, heads, positions, width);
    return arguments(Q, K, V, ops::attention(Q, K, V, {.causal = is_causal}));
  };
  Workload workload{name, Peer::pytorch, DataType::float16,
                    std::vector<Extents>(4, {batch, heads, length, width})};
  workload.with_constants = over(batch, length);
  workload.with_dims = over(dim("batch"), dim("length"));
  workload.is_causal = is_causal;
  return workload;
}

inline std::vector<Workload> workloads() {
  return {
      pass_over_memory<2>("add", 2, [](const auto& A, const auto& B) { return ops::add(A, B); }),
      pass_over_memory("transpose", 2, [](const auto& A) { return ops::transpose(A); }),
      pass_over_memory("row_sums", 1, [](const auto& A) { return ops::sum(A, {1}); }),
      pass_over_memory("column_sums", 1, [](const auto& A) { return ops::sum(A, {0}); }),
      pass_over_memory("softmax", 2, [](const auto& A) { return ops::softmax(A); }),
      pass_over_memory("layer_norm", 2, [](const auto& A) { return ops::layer_norm(A); }),
      gemm<float>("gemm_float32", {}),
      gemm<float16>("gemm_float16", {}),
      gemm<float16>("gemm_float16_relu", {.has_relu = true}),
      gemm<float16>("gemm_float16_ragged", {.m = 3000, .k = 5000, .n = 4200}),
      gemm<float16>("gemm_float16_deep", {.m = 128, .k = 65'536, .n = 128}),
      gemm<bfloat16>("gemm_bfloat16_transposed", {.transposes_b = true}),
      attention("attention_64", 64, false),
      attention("attention_128", 128, false),
      attention("attention_64_causal", 64, true),
  };
}

}  // namespace gpu_benchmarks
