// What ptxas gives each kernel of the GPU's benchmarks on an H100. It needs nvcc, and no GPU.
#include <algorithm>
#include <iostream>
#include <string>

#include <weft/runtime/jit/system_compiler.hpp>

#include "gpu/workloads.hpp"

using namespace weft;
using namespace gpu_benchmarks;

namespace {

/// The greatest of the numbers that stand before `label` in `text`.
int greatest_before(const std::string& text, const char* label) {
  int greatest = 0;
  for (std::size_t end = text.find(label); end != std::string::npos;
       end = text.find(label, end + 1)) {
    greatest = std::max(greatest, std::stoi(text.substr(text.rfind(' ', end - 1))));
  }
  return greatest;
}

/// Prints two cells of the table, and returns whether any launch of the plan spills.
bool report(const std::string& nvcc, const AnyPlan& plan) {
  const detail::TemporaryDirectory scratch(detail::system_temporary_directory());
  const std::string path = scratch.path() / "kernel.cu";
  detail::write_file(path, emit_cuda(automatic(plan), "kernel", gpu::cuda(90)));
  const detail::Finished finished =
      detail::run_program({nvcc, "-std=c++17", "-arch=sm_90", "--fmad=false", "-cubin", "-Xptxas",
                           "-v", path, "-o", path + "bin"});
  if (!finished.succeeded) {
    detail::throw_error({finished.output});
  }
  const int spilled = greatest_before(finished.output, " bytes spill stores");
  std::cout << ' ' << greatest_before(finished.output, " registers,") << " | " << spilled << " |";
  return spilled > 0;
}

void print_table(const std::string& nvcc) {
  std::cout << "| kernel | registers | spilled bytes | registers with dims | spilled bytes |\n"
               "|---|---|---|---|---|\n";
  int spills = 0;
  for (const Workload& workload : workloads()) {
    std::cout << "| `" << workload.name << "` |";
    spills += report(nvcc, workload.with_constants) ? 1 : 0;
    spills += report(nvcc, workload.with_dims) ? 1 : 0;
    std::cout << '\n' << std::flush;
  }
  std::cout << spills << " of these spill.\n";
}

}  // namespace

int main(int argc, char** argv) {
  const auto nvcc = detail::find_program(argc > 1 ? argv[1] : "nvcc");
  if (!nvcc) {
    std::cerr << "usage: weft_gpu_resources [NVCC]\n";
    return 2;
  }
  try {
    print_table(*nvcc);
    return 0;
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
