// What it costs to get a kernel at run time, and how that grows with the length of a pipeline.
#include <cstddef>
#include <string>
#include <utility>

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <weft/jit.hpp>

#include "entries.hpp"
#include "gemm_plan.hpp"
#include "harness/chains.hpp"

namespace contest {
namespace {

using harness::Chain;

void add_timing(const std::string& name, const std::function<void(benchmark::State&)>& measure) {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns what it registers.
  benchmark::RegisterBenchmark(name.c_str(), measure)->Unit(benchmark::kMillisecond)->UseRealTime();
}

double heap_bytes() {
  const auto info = mallinfo2();
  return static_cast<double>(info.uordblks + info.hblkhd);
}

/// A module keeps every node that lowering made, so what it holds is nearly the peak.
void time_lowering(benchmark::State& state, const weft::AnyPlan& plan) {
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(weft::lower(plan));
  }
  const double before = heap_bytes();
  const weft::Module module = weft::lower(plan);
  state.counters["MB"] = 1e-6 * (heap_bytes() - before);
}

void time_jit(benchmark::State& state, bool cached) {
  weft::JitOptions options = jit_options();
  options.cache_bytes = cached ? options.cache_bytes : 0;
  weft::jit(gemm_plan<float>, options);
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(weft::jit(gemm_plan<float>, options));
  }
}

}  // namespace

void add_lowering() {
  add_timing("lower/gemm", [](benchmark::State& state) { time_lowering(state, gemm_plan<float>); });
  add_timing("jit/gemm/cold", [](benchmark::State& state) { time_jit(state, false); });
  add_timing("jit/gemm/cached", [](benchmark::State& state) { time_jit(state, true); });
  const std::pair<const char*, Chain> chains[] = {{"pointwise", Chain::pointwise},
                                                  {"inlined", Chain::inlined},
                                                  {"tiled", Chain::tiled},
                                                  {"stencil", Chain::stencil},
                                                  {"diamonds", Chain::diamonds}};
  for (const auto& [name, kind] : chains) {
    for (const int stages : {100, 1000}) {
      const weft::AnyPlan plan = harness::chain_plan(kind, stages);
      add_timing(std::string("lower/") + name + "/" + std::to_string(stages),
                 [=](benchmark::State& state) { time_lowering(state, plan); });
    }
  }
}

}  // namespace contest
