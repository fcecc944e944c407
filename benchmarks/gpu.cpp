// Automatic schedules on a GPU, beside a device copy and cuBLAS. They are a part of the program
// that
// ./dev gpu builds, and so are written as its cases; no time is asserted.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <vector>

#include <weft/runtime/cuda/driver.hpp>

#include "gpu_plans.hpp"
#include "harness/catch.hpp"
#include "harness/data.hpp"

using namespace weft;
using namespace gpu_benchmarks;

namespace {

using Work = std::function<void()>;

/// The calls are queued one after another, so the host's part of each is hidden.
double seconds_for(const Work& work) {
  constexpr int calls = 20;
  gpu::synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) {
    work();
  }
  gpu::synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

/// The median of each, taken in turns.
std::pair<double, double> race(const Work& ours, const Work& theirs) {
  constexpr int rounds = 9;
  std::vector<double> times[2];
  for (int round = 0; round < rounds; ++round) {
    times[0].push_back(seconds_for(ours));
    times[1].push_back(seconds_for(theirs));
  }
  std::ranges::sort(times[0]);
  std::ranges::sort(times[1]);
  return {times[0][rounds / 2], times[1][rounds / 2]};
}

class Cublas {
 public:
  Cublas() { REQUIRE(create_(&handle_) == 0); }

  /// It is column-major, so the factors change places. Sums are in float, and TF32 is not asked
  /// for.
  template <class T>
  void multiply(const T* a, const T* b, T* c, int n) const {
    constexpr int type = std::same_as<T, float> ? 0 : 2;  // CUDA_R_32F, CUDA_R_16F
    constexpr int compute_in_float = 68;
    constexpr int any_algorithm = -1;
    const float one = 1;
    const float zero = 0;
    REQUIRE(gemm_(handle_, 0, 0, n, n, n, &one, b, type, n, a, type, n, &zero, c, type, n,
                  compute_in_float, any_algorithm) == 0);
  }

 private:
  detail::OptionalLibrary library_{
      "cuBLAS",
      {"libcublas.so.13", "libcublas.so.12", "/usr/local/cuda/lib64/libcublas.so"},
      "install the CUDA toolkit"};
  int (*create_)(void**) = library_["cublasCreate_v2"];
  int (*gemm_)(void*, int, int, int, int, int, const void*, const void*, int, int, const void*, int,
               int, const void*, void*, int, int, int, int) = library_["cublasGemmEx"];
  void* handle_ = nullptr;
};

template <class T>
void compare_products(const char* name) {
  constexpr std::int64_t n = product_size;
  // Every partial sum of these is exact, even in float16.
  const auto sparse = [](std::int64_t i) {
    return static_cast<float>(static_cast<int>(detail::mix(static_cast<std::uint64_t>(i), 1) % 3) -
                              1);
  };
  const gpu::Array a(harness::tabulate<T>(n * n, sparse));
  const gpu::Array b(harness::tabulate<T>(n * n, [&](std::int64_t i) { return sparse(~i); }));
  gpu::Array<T> ours(n * n);
  gpu::Array<T> theirs(n * n);
  const gpu::Kernel kernel = jit(product_of<T>(n), gpu::current_device());
  const Cublas cublas;
  const auto [time, peer] =
      race([&] { kernel(gpu::view(a, n, n), gpu::view(b, n, n), gpu::view(ours, n, n)); },
           [&] { cublas.multiply(a.device_data(), b.device_data(), theirs.device_data(), n); });
  const auto as_float = [](T x) { return static_cast<float>(x); };
  CHECK(std::ranges::equal(ours.to_vector(), theirs.to_vector(), {}, as_float, as_float));
  std::printf("%-12s %8.3f ms %7.1f TFLOP/s %5.2f of cuBLAS\n", name, time * 1e3,
              2e-12 * n * n * n / time, peer / time);
}

}  // namespace

TEST_CASE("passes over memory, beside a device copy", "[benchmark]") {
  constexpr std::int64_t n = pass_size;
  const gpu::Array a(harness::numbers<float>(n * n));
  const gpu::Array b(harness::numbers<float>(n * n));
  gpu::Array<float> c(n * n);
  const auto& driver = detail::nvidia::Driver::current();
  const Work copy = [&] {
    using detail::nvidia::address_of;
    REQUIRE(driver.copy_in_stream(address_of(c.device_data()), address_of(a.device_data()),
                                  sizeof(float) * n * n, nullptr) == 0);
  };
  for (const MemoryPass& pass : passes_over(n)) {
    std::vector<gpu::AnyArgument> arguments{gpu::view(a, n, n), gpu::view(b, n, n)};
    arguments.erase(arguments.begin() + pass.inputs, arguments.end());
    arguments.push_back(pass.result_rank == 2 ? gpu::AnyArgument(gpu::view(c, n, n))
                                              : gpu::AnyArgument(gpu::view(c.device_data(), n)));
    const gpu::Kernel unplaced = jit(pass.plan, gpu::current_device());
    gpu::Array<std::uint8_t> scratch(
        static_cast<std::int64_t>(unplaced.workspace_bytes(arguments)));
    const gpu::Kernel kernel = unplaced.with(gpu::workspace(scratch));
    const auto [time, peer] = race([&] { kernel.call(arguments); }, copy);
    const int matrices = pass.inputs + (pass.result_rank == 2 ? 1 : 0);
    std::printf("%-12s %8.3f ms %7.0f GB/s    %5.2f of a device copy\n", pass.name.c_str(),
                time * 1e3, 1e-9 * matrices * sizeof(float) * n * n / time,
                matrices * peer / (2 * time));
  }
}

TEST_CASE("products, beside cuBLAS", "[benchmark]") {
  compare_products<float>("gemm_float32");
  compare_products<float16>("gemm_float16");
}
