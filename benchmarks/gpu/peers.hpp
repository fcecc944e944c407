// What the GPU's workloads are raced against: a device-to-device copy, cuBLAS, and PyTorch.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include <weft/runtime/cuda/driver.hpp>
#include <weft/runtime/jit/system_compiler.hpp>

#include "gpu/harness.hpp"

namespace gpu_benchmarks {

class Cublas {
 public:
  Cublas() { check(create_(&handle_)); }

  /// It is column-major, so the factors change places. Sums are in float, and TF32 is off.
  void multiply(const Workload& gemm, const void* a, const void* b, void* c) const {
    constexpr int compute_in_float = 68;
    constexpr int any_algorithm = -1;
    const int type = code_of(gemm.type);
    const auto m = static_cast<int>(gemm.shapes[0][0]);
    const auto k = static_cast<int>(gemm.shapes[0][1]);
    const auto n = static_cast<int>(gemm.shapes[2][1]);
    const float one = 1;
    const float zero = 0;
    check(gemm_(handle_, gemm.transposes_b ? 1 : 0, 0, n, m, k, &one, b, type,
                gemm.transposes_b ? k : n, a, type, k, &zero, c, type, n, compute_in_float,
                any_algorithm));
  }

 private:
  /// A `cudaDataType`
  static int code_of(DataType type) {
    if (type == DataType::bfloat16) {
      return 14;
    }
    return type == DataType::float16 ? 2 : 0;
  }

  static void check(int status) {
    if (status != 0) {
      throw std::runtime_error("cuBLAS has failed with status " + std::to_string(status));
    }
  }

  detail::OptionalLibrary library_{
      "cuBLAS",
      {"libcublas.so.13", "libcublas.so.12", "/usr/local/cuda/lib64/libcublas.so"},
      "install the CUDA toolkit"};
  int (*create_)(void**) = library_["cublasCreate_v2"];
  int (*gemm_)(void*, int, int, int, int, int, const void*, const void*, int, int, const void*, int,
               int, const void*, void*, int, int, int, int) = library_["cublasGemmEx"];
  void* handle_ = nullptr;
};

/// Copies the first input to `spare`.
inline Work device_copy(DeviceTensor& input, DeviceTensor& spare) {
  return [&] {
    using detail::nvidia::address_of;
    const auto& driver = detail::nvidia::Driver::current();
    driver.check(driver.copy_in_stream(address_of(spare.data()), address_of(input.data()),
                                       input.bytes(), nullptr),
                 "copy");
  };
}

/// Runs attention.py, which is in the working directory, and which times as `race` does.
inline double pytorch_seconds(const Workload& attention) {
  std::vector<std::string> command{detail::find_program("python3").value_or("python3"),
                                   "attention.py", attention.is_causal ? "causal" : "full"};
  for (const std::int64_t extent : attention.shapes[0]) {
    command.push_back(std::to_string(extent));
  }
  const detail::Finished finished = detail::run_program(command);
  if (!finished.succeeded) {
    throw std::runtime_error("PyTorch has failed: " + finished.output);
  }
  return std::stod(finished.output.substr(finished.output.rfind("seconds ") + 8));
}

}  // namespace gpu_benchmarks
