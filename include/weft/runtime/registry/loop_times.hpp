// The profiler behind the `profile_loops` pass: collects the time of each outermost loop nest.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weft/ir/adapters.hpp>

namespace weft {

/// Of the outermost loop nests that compute tensors of one name.
struct LoopTime {
  std::string name;
  std::int64_t runs = 0;
  double seconds = 0;
};

namespace detail {

/// The external function that a kernel calls before and after each nest.
struct LoopClock {
  void operator()(const List<DynamicView>& arguments) const;
};

}  // namespace detail

/// For the kernels that this thread has called since it last asked, in the order of their first
/// runs.
std::vector<LoopTime> take_loop_times();

}  // namespace weft
