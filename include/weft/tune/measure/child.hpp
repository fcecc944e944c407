// The tuner's clock, and the child processes in which it builds and measures.
#pragma once

#include <chrono>
#include <cstddef>
#include <system_error>
#include <vector>

#include <weft/platform/child.hpp>
#include <weft/support/files.hpp>

namespace weft::detail::tuning {

inline double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

using platform::ChildResult;
using platform::ChildWork;

/// With up to `at_once` running. Throws if one cannot be started.
inline std::vector<ChildResult> run_in_children(const std::vector<ChildWork>& works,
                                                double time_limit, std::size_t at_once) {
  std::error_code failure;
  std::vector<ChildResult> results = platform::run_in_children(works, time_limit, at_once, failure);
  if (failure) {
    throw_file_error("start", "a process", failure);
  }
  return results;
}

inline ChildResult run_in_child(const ChildWork& work, double time_limit) {
  return run_in_children({work}, time_limit, 1)[0];
}

}  // namespace weft::detail::tuning
