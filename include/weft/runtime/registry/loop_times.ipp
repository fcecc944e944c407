// Keeps each thread's times of loop nests.
#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/runtime/registry/loop_times.hpp>
#include <weft/runtime/registry/packed_call.hpp>
#include <weft/support/compiler.hpp>

namespace weft {
namespace detail {

struct TimedNest {
  LoopTime time;
  std::chrono::steady_clock::time_point start{};
};

inline std::vector<TimedNest>& timed_nests() {
  thread_local std::vector<TimedNest> all;
  return all;
}

WEFT_API void LoopClock::operator()(const List<DynamicView>& arguments) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point now = Clock::now();
  const std::string_view name = text_in(arguments[0]);
  std::vector<TimedNest>& nests = timed_nests();
  const auto found =
      std::ranges::find_if(nests, [&](const TimedNest& nest) { return nest.time.name == name; });
  TimedNest& nest =
      found != nests.end() ? *found : nests.emplace_back(TimedNest{{std::string(name)}, now});
  if (arguments[1].extents.empty() && *static_cast<const char*>(arguments[1].data) != 0) {
    ++nest.time.runs;
    nest.time.seconds += std::chrono::duration<double>(now - nest.start).count();
  } else {
    nest.start = Clock::now();
  }
}

}  // namespace detail

WEFT_API std::vector<LoopTime> take_loop_times() {
  std::vector<LoopTime> times;
  for (detail::TimedNest& entry : std::exchange(detail::timed_nests(), {})) {
    times.push_back(std::move(entry.time));
  }
  return times;
}

}  // namespace weft
