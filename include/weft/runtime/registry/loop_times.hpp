// The profiler behind the `profile_loops` pass: collects the time of each outermost loop nest.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/runtime/registry/packed_call.hpp>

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
  using Clock = std::chrono::steady_clock;

  struct Entry {
    LoopTime time;
    Clock::time_point start{};
  };

  static std::vector<Entry>& entries() {
    thread_local std::vector<Entry> all;
    return all;
  }

  void operator()(const List<DynamicView>& arguments) const {
    const Clock::time_point now = Clock::now();
    Entry& entry = entry_for(text_in(arguments[0]), now);
    if (arguments[1].extents.empty() && *static_cast<const char*>(arguments[1].data) != 0) {
      ++entry.time.runs;
      entry.time.seconds += std::chrono::duration<double>(now - entry.start).count();
    } else {
      entry.start = Clock::now();
    }
  }

 private:
  static Entry& entry_for(std::string_view name, Clock::time_point now) {
    const auto has_name = [&](const Entry& entry) { return entry.time.name == name; };
    const auto found = std::ranges::find_if(entries(), has_name);
    return found != entries().end() ? *found
                                    : entries().emplace_back(Entry{{std::string(name)}, now});
  }
};

}  // namespace detail

/// For the kernels that this thread has called since it last asked, in the order of their first
/// runs.
inline std::vector<LoopTime> take_loop_times() {
  std::vector<LoopTime> times;
  for (detail::LoopClock::Entry& entry : std::exchange(detail::LoopClock::entries(), {})) {
    times.push_back(std::move(entry.time));
  }
  return times;
}

}  // namespace weft
