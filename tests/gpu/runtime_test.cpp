// Device arrays, calls, the cache, and what goes wrong with them.
#include <cstdlib>
#include <filesystem>
#include <thread>
#include <vector>

#include <weft/runtime/cuda/driver.hpp>
#include <weft/support/files.hpp>

#include "gpu/plans.hpp"
#include "harness/catch.hpp"

using namespace weft;
using namespace gpu_plans;

namespace {

const gpu::Kernel& add_kernel() {
  static const gpu::Kernel kernel = harness::jit_for_gpu(lower(vector_add, gpu::cuda()));
  return kernel;
}

void two_launches(Schedule& s) {
  const auto n = dim("n");
  const auto A = placeholder<int>("A", n);
  const auto by = scalar<std::int16_t>("by");
  const auto B = compute("B", shape(n), [&](auto i) { return A(i) * cast<int>(by); });
  const auto C = compute("C", shape(n), [&](auto i) { return B(n - 1 - i); });
  s.args(inout(A, C), by);
  bind_in_blocks(s[B], s[B].axis(0), 32);
  bind_in_blocks(s[C], s[C].axis(0), 32);
}

}  // namespace

TEST_CASE("an array is copied both ways, and only whole") {
  REQUIRE(gpu::is_available());
  gpu::Array array(std::vector{1, 2, 3});
  array.copy_from(std::vector{4, 5, 6});
  const gpu::Array moved = std::move(array);
  CHECK(moved.to_vector() == std::vector{4, 5, 6});
  CHECK(gpu::Array<float>(0).to_vector().empty());

  std::vector<int> shorter(2);
  CHECK_THROWS_WITH(moved.copy_to(shorter), says("it has 3 elements, but the host's range has 2"));
  CHECK_THROWS_WITH(gpu::Array<float>(-1), says("its size is -1"));
  CHECK_THROWS_WITH(gpu::Array<float>(std::int64_t{1} << 44), says("the GPU is out of memory"));
}

TEST_CASE("a call is refused before anything is written") {
  const std::vector<float> host{1, 2, 3};
  const gpu::Array a(host);
  gpu::Array c(host);
  const gpu::Kernel& add = add_kernel();
  CHECK_THROWS_WITH(add(gpu::view(a), view(host), gpu::view(c)),
                    says("argument B: it is a view of the host's memory"));
  CHECK_THROWS_WITH(add(gpu::view(a), gpu::view(a.device_data(), 2), gpu::view(c)),
                    says("argument B"));
  CHECK_THROWS_WITH(add(gpu::view(a, 4), gpu::view(a, 4), gpu::view(c, 4)), says("argument A"));
  CHECK_THROWS_WITH(add(gpu::view(a), gpu::view(c), gpu::view(c)), says("overlaps"));
  CHECK_THROWS_WITH(gpu::Kernel()(gpu::view(a)), says("the gpu::Kernel is empty"));
  CHECK(c.to_vector() == host);
}

TEST_CASE("scratch is the call's own or the caller's") {
  const gpu::Kernel kernel = harness::jit_for_gpu(lower(two_launches, gpu::cuda()));
  gpu::Array data(std::vector{1, 2, 3});
  kernel(gpu::view(data), -2);
  CHECK(data.to_vector() == std::vector{-6, -4, -2});

  gpu::Array<std::uint8_t> scratch(
      static_cast<std::int64_t>(kernel.workspace_bytes(gpu::view(data), 1)));
  kernel.with(gpu::workspace(scratch))(gpu::view(data), 3);
  CHECK(data.to_vector() == std::vector{-6, -12, -18});

  gpu::Array<std::uint8_t> too_little(4);
  CHECK_THROWS_WITH(kernel.with(gpu::workspace(too_little))(gpu::view(data), 1), says("workspace"));
}

TEST_CASE("the host's memory is refused, unless the GPU can address it") {
  if (GENERATE(false, true)) {
    setenv("WEFT_EMULATE_HMM", "", 1);
  }
  const gpu::Kernel kernel = harness::jit_for_gpu(lower(two_launches, gpu::cuda()));
  std::vector<int> host{1, 2, 3};
  gpu::Array data(host);
  std::vector<std::byte> scratch(1024);
  const auto on_host = [&] { kernel(gpu::view(host.data(), 3), 2); };
  const auto with_host_scratch = [&] { kernel.with(workspace(scratch))(gpu::view(data), 2); };
  if (detail::nvidia::Driver::current().addresses_host_memory()) {
    on_host();
    with_host_scratch();
    CHECK(data.to_vector() == std::vector{6, 4, 2});
    CHECK(host == std::vector{6, 4, 2});
  } else {
    CHECK_THROWS_WITH(on_host(), says("argument C: the GPU cannot reach"));
    CHECK_THROWS_WITH(with_host_scratch(), says("cannot reach the workspace"));
  }
  unsetenv("WEFT_EMULATE_HMM");
}

TEST_CASE("a kernel runs on the caller's stream, from any thread") {
  const detail::OptionalLibrary driver(
      "the driver", {harness::emulator().empty() ? "libcuda.so.1" : harness::emulator()}, "");
  int (*const create)(void**, unsigned) = driver["cuStreamCreate"];
  int (*const destroy)(void*) = driver["cuStreamDestroy_v2"];
  const gpu::Array a(std::vector<float>{1, 2});
  gpu::Array<float> c(2);
  void* handle = nullptr;
  REQUIRE(create(&handle, 1) == 0);
  const gpu::Kernel kernel = add_kernel().with(gpu::stream(handle));
  std::thread([&] { kernel(gpu::view(a), gpu::view(a), gpu::view(c)); }).join();
  CHECK(c.to_vector(gpu::stream(handle)) == std::vector<float>{2, 4});
  if (!harness::emulator().empty()) {
    CHECK(*static_cast<void**>(driver["weft_emulated_stream"].address) == handle);
  }
  destroy(handle);
}

TEST_CASE("a kernel for a GPU is built once") {
  const detail::TemporaryDirectory cache(detail::system_temporary_directory());
  const JitOptions options{.compiler = harness::emulator(), .cache_directory = cache.path()};
  const auto entries = [&] {
    return std::ranges::count_if(
        std::filesystem::recursive_directory_iterator(cache.path()),
        [](const auto& entry) { return entry.is_regular_file() && entry.file_size() > 500; });
  };
  jit(vector_add, gpu::cuda(), options);
  CHECK(entries() == 1);
  const gpu::Array a(std::vector<float>{1, 2});
  gpu::Array<float> c(2);
  jit(vector_add, gpu::cuda(), options)(gpu::view(a), gpu::view(a), gpu::view(c));
  CHECK(c.to_vector() == std::vector<float>{2, 4});
  CHECK(entries() == 1);
}

TEST_CASE("what is missing is named") {
  CHECK_THROWS_WITH(detail::nvidia::Driver("libnothing.so"),
                    says("the CUDA driver was not found") && says("install NVIDIA's driver"));
  CHECK_THROWS_WITH(detail::nvidia::Driver("libm.so.6"), says("has no cuInit"));
  CHECK_THROWS_WITH(jit(vector_add, gpu::cuda(), {.compiler = "libnothing.so"}),
                    says("NVRTC was not found"));
  CHECK_THROWS_WITH(jit(vector_add, gpu::cuda(990)), says("needs compute capability 990"));
}
