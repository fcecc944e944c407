// Runs the benchmarks, and ends with each of ours as a ratio to its best peer in the same run.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>
#include <cblas.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include <weft/support/files.hpp>

#include "contest.hpp"

namespace contest {
namespace {

struct Results {
  /// The seconds of every iteration, by contest and then by implementation.
  std::map<std::string, std::map<std::string, std::vector<double>>> times;
  bool any_wrong = false;
};

Results& results() {
  static Results instance;
  return instance;
}

void use_threads(int threads) {
  openblas_set_num_threads(threads);
#ifdef _OPENMP
  omp_set_num_threads(threads);
#endif
}

void measure(benchmark::State& state, const Entry& entry, std::vector<double>& times) {
  entry.run();
  if (!entry.is_right()) {
    results().any_wrong = true;
    state.SkipWithError("wrong result");
    return;
  }
  for ([[maybe_unused]] const auto iteration : state) {
    const auto start = std::chrono::steady_clock::now();
    entry.run();
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  if (entry.operations > 0) {
    // The library's own rates count processor time, which is not what several threads save.
    const double best = *std::min_element(times.end() - state.iterations(), times.end());
    state.counters["best_GFLOP/s"] = 1e-9 * entry.operations / best;
  }
}

/// Other work on a machine only ever adds time, so a fast quantile is steadier than the mean.
double typical(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 10];
}

void print_ratios() {
  for (const auto& [name, entries] : results().times) {
    std::map<double, std::string> ours;
    std::map<double, std::string> peers;
    for (const auto& [implementation, times] : entries) {
      if (!times.empty()) {
        (implementation.starts_with("weft") ? ours : peers)[typical(times)] = implementation;
      }
    }
    for (const auto& [time, implementation] : ours) {
      if (!peers.empty()) {
        const auto& [peer_time, peer] = *peers.begin();
        static_cast<void>(std::fprintf(stderr, "%-32s %-8s %7.2f ms, %s %7.2f ms: %.2fx\n",
                                       name.c_str(), implementation.c_str(), 1e3 * time,
                                       peer.c_str(), 1e3 * peer_time, peer_time / time));
      }
    }
  }
}

}  // namespace

void add(const std::string& workload, const std::string& shape, const std::string& implementation,
         int threads, const std::function<Entry()>& prepare) {
  const std::string subject = workload + "/" + shape;
  const std::string suffix = "/threads:" + std::to_string(threads);
  const std::string name = subject + "/" + implementation + suffix;
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns what it registers.
  benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
    use_threads(threads);
    measure(state, prepare(), results().times[subject + suffix][implementation]);
  })->Unit(benchmark::kMillisecond);
}

weft::JitOptions jit_options() {
  static const weft::detail::TemporaryDirectory cache(weft::detail::system_temporary_directory());
  return {.compiler = WEFT_BENCHMARK_CXX, .cache_directory = cache.path()};
}

std::vector<float> random_values(std::size_t size) {
  std::minstd_rand random(size);
  std::vector<float> values(size);
  std::ranges::generate(values, [&] { return static_cast<float>(random()) * 0x1p-31F - 0.5F; });
  return values;
}

}  // namespace contest

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return 2;
  }
  benchmark::AddCustomContext("openblas", openblas_get_config());
  contest::add_gemm();
  contest::add_blur();
  contest::add_lowering();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  contest::print_ratios();
  return contest::results().any_wrong ? 1 : 0;
}
