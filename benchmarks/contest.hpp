// What all benchmarks share: their names, their data, and the check that comes before the timing.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <weft/runtime/jit.hpp>

namespace contest {

/// One implementation, with its data in place.
struct Entry {
  std::function<void()> run;
  std::function<bool()> is_right;  ///< Asked after one run
  double operations = 0;           ///< In one run; 0 for a workload that memory limits
};

/// Registers `workload/shape/implementation/threads:N`. The data is made only if it is selected.
void add(const std::string& workload, const std::string& shape, const std::string& implementation,
         int threads, const std::function<Entry()>& prepare);

/// From -0.5 to 0.5, and the same for the same `size`.
std::vector<float> random_values(std::size_t size);

/// The compiler that built the benchmarks, and a cache that lasts as long as they run.
weft::JitOptions jit_options();

void add_gemm();
void add_blur();
void add_lowering();

}  // namespace contest
