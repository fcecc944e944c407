// The parts of the run-time path that need no Linux: the interpreter, .npy files and graphs. It
// uses no test framework, so that any compiler can build it for any system.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include <weft/array.hpp>
#include <weft/graph.hpp>

#include "vector_add_plan.hpp"

using namespace weft;
namespace fs = std::filesystem;

namespace {

bool refuses(const auto& action, std::string_view cause) {
  try {
    action();
  } catch (const Error& error) {
    return std::string_view(error.what()).find(cause) != std::string_view::npos;
  }
  return false;
}

bool interprets() {
  const std::vector<float> a{1, 2, 3};
  const std::vector<float> b{10, 20, 30};
  std::vector<float> sums(3);
  interpret(vector_add::plan)(view(a), 0.5F, view(b), view(sums));
  return sums == std::vector<float>{6, 12, 18};
}

/// A file in text mode would change the bytes 10 and 13, and end at 26.
bool saves_and_loads(const fs::path& folder) {
  const fs::path path = folder / u8"größe.npy";
  const std::int32_t elements[2][3] = {{10, 13, 26}, {-1, 0, 1 << 30}};
  save_npy(NdArray<float, 1>(4), path);
  save_npy(view(elements), path);
  return load_npy<std::int32_t, 2>(path) == NdArray(view(elements)) &&
         std::distance(fs::directory_iterator(folder), fs::directory_iterator()) == 1;
}

bool keeps_read_only_file(const fs::path& folder) {
  const fs::path path = folder / "kept.npy";
  save_npy(NdArray<float, 1>(4), path);
  fs::permissions(path, fs::perms::owner_read);
  const bool is_refused = refuses([&] { save_npy(NdArray<float, 1>(5), path); }, "read-only");
  fs::permissions(path, fs::perms::owner_all);
  return is_refused && load_npy_header(path).extents[0] == 4;
}

bool evaluates_graph() {
  const graph::Module module =
      graph::parse("def @main(%x: Tensor[(4), float32]) { sum(nn.relu(%x * 2.5e-1f - 1.5f)) }");
  const std::vector<float> x{-4, 4, 8, 16};
  return graph::evaluate(module, view(x)).scalar<float>() == 3;
}

bool reads_extreme_numbers() {
  const std::string text = "(1e-45f, 3.4028235e+38f, 5e-324f64, 0.1f64, -0f, -inff)";
  return to_string(graph::evaluate(graph::parse(text))) == text &&
         refuses([] { graph::parse("1e-46f"); }, "is no value of float32") &&
         refuses([] { graph::parse("1.8e308f64"); }, "is no value of float64");
}

#ifndef __linux__
bool refuses_what_needs_linux(const fs::path& folder) {
  const Module module = lower(vector_add::plan);
  const tune::SearchTask task(
      [](Schedule& s) { s.args(vector_add::a, vector_add::alpha, vector_add::b, vector_add::c); },
      {.samples = {{.dims = {{"n", 8}}}}});
  const graph::Module network = graph::parse("def @main(%x: Tensor[(4), float32]) { %x + %x }");
  return refuses([&] { jit(module); }, "jit needs Linux") &&
         refuses([&] { graph::build(network); }, "jit needs Linux") &&
         refuses([&] { export_library(module, folder / "add.so"); }, "exporting needs Linux") &&
         refuses([&] { load_kernel(folder / "add.so"); }, "load_kernel needs Linux") &&
         refuses([] { gpu::Array<float>(4); }, "the CUDA driver needs Linux") &&
         refuses([&] { tune::append_to_log(folder / "log", {}); }, "log needs Linux") &&
         refuses([&] { tune::search(task); }, "tune::search needs Linux");
}
#endif

bool report(const char* name, bool is_right) {
  std::printf("%-16s %s\n", name, is_right ? "right" : "WRONG");
  return is_right;
}

}  // namespace

int main() {
  const detail::TemporaryDirectory folder(detail::system_temporary_directory());
  const bool verdicts[] = {
      report("interpret", interprets()),
      report(".npy", saves_and_loads(folder.path())),
      report("read-only file", keeps_read_only_file(folder.path())),
      report("graph", evaluates_graph()),
      report("numbers", reads_extreme_numbers()),
#ifndef __linux__
      report("needs Linux", refuses_what_needs_linux(folder.path())),
#endif
  };
  return std::ranges::count(verdicts, false) == 0 ? 0 : 1;
}
