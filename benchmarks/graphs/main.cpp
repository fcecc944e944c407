// Whole networks through graph::build, against the same composed from oneDNN's primitives.
//   weft_graphs transformer | resnet
#include <cstdio>
#include <string>
#include <vector>

#include <omp.h>
#include <sys/resource.h>

#include <weft/graph.hpp>
#include <weft/support/files.hpp>

#include "graphs/onednn.hpp"
#include "race.hpp"

namespace {

double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * 1024e-6;
}

template <class Network>
bool compare(const Network& network) {
  using namespace weft;
  const detail::TemporaryDirectory cache(detail::system_temporary_directory());
  graph::Executable built;
  const auto build = [&] {
    built = graph::build(network.graph(), {.jit = {.cache_directory = cache.path()}});
  };
  const double before = peak_megabytes();
  const double cold = contest::seconds_of(build);
  const graph::Tensor result = built(network.input).tensor();
  const graph::BuildReport report = built.report();
  const auto megabytes = [](std::size_t bytes) { return 1e-6 * static_cast<double>(bytes); };
  std::printf("%d calls of %d kernels; MB of constants %.1f, tensors %.1f, scratch %.1f\n",
              report.kernel_calls, report.kernels, megabytes(report.constant_bytes),
              megabytes(report.tensor_bytes), megabytes(report.workspace_bytes));
  std::printf("peak MB of the process: %.0f with the weights, %.0f after the build and a call\n",
              before, peak_megabytes());
  std::printf("build: %.1f s, and %.2f s from the cache\n", cold, contest::seconds_of(build));

  const std::vector<double> expected = network.expected();
  bool are_right = networks::relative_error(result.elements<float>(), expected) < 1e-5;
  for (const int threads : {1, 2}) {
    omp_set_num_threads(threads);
    const contest::Inference peer = contest::compose_with_onednn(network);
    are_right = are_right && networks::relative_error(peer.run(), expected) < 1e-5;
    std::printf("oneDNN %s\n", peer.description.c_str());
    const auto times =
        contest::race({{"weft", [&] { built(network.input); }}, {"onednn", peer.run}});
    std::printf("threads %d: weft %.2f ms, oneDNN %.2f ms, ratio %.2f%s\n", threads,
                1e3 * times.at("weft"), 1e3 * times.at("onednn"),
                times.at("onednn") / times.at("weft"), are_right ? "" : "; one is WRONG");
  }
  return are_right;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string name = argc == 2 ? argv[1] : "";
  if (name != "transformer" && name != "resnet") {
    static_cast<void>(std::fputs("usage: weft_graphs transformer | resnet\n", stderr));
    return 2;
  }
  const bool is_right =
      name == "resnet" ? compare(networks::ResNet18()) : compare(networks::TransformerLayer());
  return is_right ? 0 : 1;
}
