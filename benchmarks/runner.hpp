// Runs what has been entered, under Google Benchmark.
#pragma once

#include <functional>

namespace contest {

/// Returns the program's exit status, which is 1 if any result was wrong. `use_threads(count)` is
/// called before each entry runs.
int run_contests(int argc, char** argv, const std::function<void(int)>& use_threads);

}  // namespace contest
