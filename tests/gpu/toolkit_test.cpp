// The emitted text through NVIDIA's own compilers. It is built where the CUDA toolkit is installed.
#include <filesystem>
#include <string>
#include <vector>

#include <weft/ops/all.hpp>
#include <weft/plan.hpp>
#include <weft/support/files.hpp>

#include "gpu/launcher.hpp"
#include "gpu/plans.hpp"
#include "harness/catch.hpp"
#include "harness/files.hpp"

using namespace weft;
using namespace gpu_plans;

namespace {

template <class... Tensors>
ir::Function automatic_function(const char* name, const Tensors&... arguments) {
  const auto plan = [&](Schedule& s) {
    s.args(arguments...);
    auto_schedule(s);
  };
  return lower(plan, name, gpu::cuda()).only();
}

/// Between them, its functions use all that the emitter can write.
Module assortment() {
  const auto X = placeholder<float>("errno", dim("M"), dim("NULL"));
  const auto D = placeholder<double>("threadIdx", 100);
  const auto H = placeholder<float16>("H\n#error", 32, 40);
  const auto B = placeholder<bfloat16>("B", 32, 32);
  const auto I = placeholder<std::uint8_t>("I", 64, 100);
  const auto L = placeholder<std::int64_t>("L", 100);
  const auto maths = compute("maths", shape(100), [&](auto i) {
    return pow(D(i), sin(D(i))) +
           cast<double>(sqrt(cast<float>(D(i))) +
                        fmod(cast<float>(popcount(I(0, i) / I(1, i))), 3)) +
           rsqrt(erf(D(i)));
  });
  Module module;
  for (const ir::Function& function :
       {automatic_function("softmax", X, ops::softmax(X)), automatic_function("maths", D, I, maths),
        automatic_function("largest", I, ops::argmax(I)),
        automatic_function("widest", L, ops::argmax(L)),
        automatic_function("halves", H, ops::matmul(H, H, {.transpose_b = true})),
        automatic_function("brains", B, ops::matmul(B, B, {.transpose_a = true})),
        lower(tiled_gemm({.double_buffers = true}), "tiled", gpu::cuda()).only()}) {
    module.add(function);
  }
  return module;
}

}  // namespace

TEST_CASE("a vector add is exported as PTX and as a shared library", "[toolkit]") {
  const detail::TemporaryDirectory directory(detail::system_temporary_directory());
  const Module module = lower(vector_add, gpu::cuda());
  gpu::export_ptx(module, directory.path() / "add.ptx");
  CHECK_THAT(detail::read_file(directory.path() / "add.ptx"),
             says(".entry weft_kernel_0") && says(".target sm_80") && says("ld.global.nc.f32"));

  gpu::export_library(module, directory.path() / "libadd.so");
  CHECK_THAT(detail::read_file(directory.path() / "libadd.h"), says("weft_cuda_context*"));
  const Launcher add(directory.path() / "libadd.so");
  const gpu::Array a(std::vector<float>{1, 2, 3});
  const gpu::Array<float> c(3);
  const Launcher::Tensor term{a.device_data(), {3}};
  CHECK_THAT(add(term, term, {c.device_data(), {2}}), says("argument C"));
  const std::string error = add(term, term, {c.device_data(), {3}});
  if (harness::emulator().empty()) {
    CHECK((error.empty() && c.to_vector() == std::vector<float>{2, 4, 6}));
  } else {
    CHECK_THAT(error, says("CUDA: ") || says("the GPU cannot reach it"));
  }
}

TEST_CASE("exports for a GPU replace only what Weft wrote", "[toolkit]") {
  const harness::Folder folder;
  const Module module = lower(vector_add, gpu::cuda());
  const std::filesystem::path mine = folder.add("mine.cu", "__global__ void mine() {}");
  const auto before = folder.contents();
  CHECK_THROWS_WITH(gpu::export_source(module, mine), says("which Weft did not write"));
  CHECK_THROWS_WITH(gpu::export_ptx(module, mine), says("which Weft did not write"));
  CHECK_THROWS_WITH(gpu::export_object(module, mine), says("which Weft did not write"));
  CHECK_THROWS_WITH(gpu::export_library(module, mine), says("which Weft did not write"));
  CHECK(folder.contents() == before);
  for (int round = 0; round < 2; ++round) {
    CHECK_NOTHROW(gpu::export_source(module, folder / "add.cu"));
    CHECK_NOTHROW(gpu::export_ptx(module, folder / "add.ptx"));
  }
}

TEST_CASE("nvcc and NVRTC take all that is emitted, with no warning", "[toolkit]") {
  const detail::TemporaryDirectory directory(detail::system_temporary_directory());
  const Module module = assortment();
  gpu::export_object(module, directory.path() / "all.o", {.flags = {"--Werror=all-warnings"}});
  CHECK(std::filesystem::file_size(directory.path() / "all.o") > 10'000);
  gpu::export_ptx(module, directory.path() / "all.ptx");
  CHECK_THAT(detail::read_file(directory.path() / "all.ptx"),
             says("mma.sync") && says("shfl.sync") && says("ld.global.nc.v4"));
}
