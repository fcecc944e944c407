// What ptxas gives each kernel of the GPU's benchmarks on an H100. It needs nvcc, and no GPU.
#include <iostream>
#include <string>

#include <weft/runtime/jit/system_compiler.hpp>

#include "gpu_plans.hpp"

using namespace weft;
using namespace gpu_benchmarks;

namespace {

/// The word before `label` in `text`, from `start` on.
std::string number_before(const std::string& text, const char* label, std::size_t start) {
  const std::size_t end = text.find(label, start);
  const std::size_t space = text.rfind(' ', end - 1);
  return text.substr(space + 1, end - space - 1);
}

void report(const std::string& nvcc, const std::string& name, const AnyPlan& plan) {
  const std::string source = emit_cuda(plan, name, gpu::cuda(90));
  const detail::TemporaryDirectory scratch(detail::system_temporary_directory());
  const std::string path = scratch.path() / "kernel.cu";
  detail::write_file(path, source);
  const std::string log = detail::run_program({nvcc, "-std=c++17", "-arch=sm_90", "--fmad=false",
                                               "-cubin", "-Xptxas", "-v", path, "-o", path + "bin"})
                              .output;
  for (int launch = 0;; ++launch) {
    const std::string kernel = detail::join({"weft_", name, "_", launch});
    const std::size_t start = log.find("Function properties for " + kernel);
    if (start == std::string::npos) {
      std::cout << (launch == 0 ? log : "");
      return;
    }
    // Shared memory is dynamic, so it is the launcher that knows it.
    const std::string shared = number_before(source, ", stream", source.find("launch(" + kernel));
    std::cout << "| `" << name << (launch == 0 ? "` | " : "`, next launch | ")
              << number_before(log, " registers", start) << " | "
              << number_before(log, " bytes stack frame", start) << " | " << shared << " |\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  const auto nvcc = detail::find_program(argc > 1 ? argv[1] : "nvcc");
  if (!nvcc) {
    std::cerr << "usage: weft_gpu_resources [NVCC]\n";
    return 2;
  }
  std::cout << "| kernel | registers | local bytes | shared bytes |\n|---|---|---|---|\n";
  for (const MemoryPass& pass : passes_over(pass_size)) {
    report(*nvcc, pass.name, pass.plan);
  }
  report(*nvcc, "gemm_float32", product_of<float>(product_size));
  report(*nvcc, "gemm_float16", product_of<float16>(product_size));
  return 0;
}
