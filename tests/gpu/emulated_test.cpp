// What only the emulator can show: the launcher of an emitted file at work, and that the tests
// would notice a missing barrier.
#include <cstdlib>
#include <string>
#include <vector>

#include <weft/runtime/cuda/driver.hpp>
#include <weft/runtime/cuda/nvrtc.hpp>

#include "gpu/launcher.hpp"
#include "gpu/plans.hpp"
#include "harness/catch.hpp"
#include "harness/data.hpp"

using namespace weft;
using namespace gpu_plans;

namespace {

Launcher built(const std::string& source) {
  using detail::nvidia::Nvrtc;
  const std::string code =
      Nvrtc(harness::emulator()).compile(source, {}, Nvrtc::Output::machine_code);
  const detail::TemporaryDirectory scratch(detail::system_temporary_directory());
  detail::write_file(scratch.path() / "kernel.so", code.substr(code.find(' ') + 1));
  return Launcher(scratch.path() / "kernel.so");
}

/// It has whole blocks and ragged ones, and whole slices and a ragged one.
bool multiplies(const std::string& source, std::int64_t size) {
  const std::vector<float> numbers = harness::numbers<float>(size * size);
  std::vector<float> expected(numbers.size());
  reference(tiled_gemm({}))(view(numbers, size, size), view(numbers, size, size),
                            view(expected, size, size));

  const Launcher multiply = built(source);
  const gpu::Array a(numbers);
  const gpu::Array c(harness::poison<float>(size * size));
  const Launcher::Tensor factor{a.device_data(), {size, size}};
  return multiply(factor, factor, {c.device_data(), {size, size}}).empty() &&
         c.to_vector() == expected;
}

int emulated_count(const char* counter) {
  const detail::OptionalLibrary driver("the driver", {harness::emulator()}, "");
  return *static_cast<int*>(driver[counter].address);
}

}  // namespace

TEST_CASE("the tiled product needs each of its barriers") {
  const std::string barrier = "__syncthreads();";
  for (const bool double_buffers : {false, true}) {
    const std::string source = emit_cuda(tiled_gemm({double_buffers}));
    CHECK(multiplies(source, 42));
    CHECK(multiplies(source, 43));
    int barriers = 0;
    for (std::size_t at = source.find(barrier); at != std::string::npos;
         at = source.find(barrier, at + 1)) {
      // The second half are those of the copy for unaligned arguments.
      const std::int64_t size = barriers++ < count_in(source, barrier) / 2 ? 42 : 43;
      INFO("barrier " << barriers << (double_buffers ? ", with double buffers" : ""));
      CHECK_FALSE(multiplies(std::string(source).erase(at, barrier.size()), size));
    }
    CHECK(barriers >= 4);
  }
}

TEST_CASE("the launcher checks its call, and launches nothing for no elements") {
  // After the header of version 1, the source takes its structures, and must match its functions.
  const Launcher add =
      built(detail::read_file(WEFT_TEST_DIR "/gpu/version1/add.h.txt") + emit_cuda(vector_add));
  const std::vector<float> host{1, 2, 3};
  const gpu::Array a(host);
  const gpu::Array c(host);
  const Launcher::Tensor term{a.device_data(), {3}};
  CHECK(add({nullptr, {0}}, {nullptr, {0}}, {nullptr, {0}}).empty());
  CHECK_THAT(add(term, {host.data(), {3}}, {c.device_data(), {3}}),
             says("argument B: the GPU cannot reach it"));
  CHECK_THAT(add(term, term, {c.device_data(), {2}}), says("argument C"));
  CHECK(add(term, term, {c.device_data(), {3}}).empty());
  CHECK(c.to_vector() == std::vector<float>{2, 4, 6});
}

TEST_CASE("a call of softmax or a norm makes one launch, for short rows and for long ones") {
  const auto X = placeholder<float>("X", dim("M"), dim("N"));
  for (const AnyPlan& plan : {automatic(X, ops::softmax(X)), automatic(X, ops::layer_norm(X)),
                              automatic(X, ops::rms_norm(X))}) {
    const harness::OnGpu kernel(lower(plan, gpu::cuda()));
    for (const std::int64_t length : {100, 4000}) {
      const std::vector<float> x = harness::numbers<float>(length);
      std::vector<float> y(x.size());
      const int before = emulated_count("weft_emulated_launches");
      kernel({view(x, 1, length), view(y, 1, length)});
      CHECK(emulated_count("weft_emulated_launches") == before + 1);
    }
  }
}

TEST_CASE("a driver with no GPU says so") {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  CHECK_THROWS_WITH(detail::nvidia::Driver(harness::emulator()),
                    says("the CUDA driver has found no GPU"));
  unsetenv("CUDA_VISIBLE_DEVICES");
}

TEST_CASE("an NVRTC that is newer than the driver is refused") {
  CHECK_NOTHROW(detail::nvidia::Nvrtc(harness::emulator(), 13));
  CHECK_THROWS_WITH(detail::nvidia::Nvrtc(harness::emulator(), 12),
                    says("13.0 is newer than the driver, which is for CUDA 12"));
}

TEST_CASE("a kernel asks for its shared memory once") {
  const auto plan = [](Schedule& s) {
    const auto X = placeholder<float>("X", 1, 20'000);
    const auto Y = compute("Y", X.shape(), [&](auto i, auto j) { return X(i, j) + 1; });
    s.args(X, Y);
    s[Y].bind(s[Y].axis(0), gpu::block_x);
    s[Y].cache_read(s[X]).compute_at(s[Y], s[Y].axis(0)).set_scope(MemoryScope::shared);
  };
  const int before = emulated_count("weft_emulated_grants");
  CHECK(is_right(plan));  // It calls one kernel three times.
  CHECK(emulated_count("weft_emulated_grants") == before + 1);
}
