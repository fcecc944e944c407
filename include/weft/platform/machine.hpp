// What the system says about this machine's memory and processors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <fstream>

#ifdef __linux__
#include <sys/resource.h>
#include <sys/sysinfo.h>
#endif

namespace weft::detail::platform {

/// The most that this process could ever hold: the machine's memory and swap, or less if a
/// container or `ulimit` says so. Linux grants more than that, and ends the process that uses it.
/// On other systems there is no limit but that an allocation fails.
inline std::uint64_t memory_limit() {
#ifdef __linux__
  struct sysinfo machine{};
  if (sysinfo(&machine) != 0) {
    return UINT64_MAX;
  }
  std::uint64_t limit = std::uint64_t{machine.totalram} * machine.mem_unit;
  for (const char* file :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::uint64_t bytes = 0; std::ifstream(file) >> bytes) {
      limit = std::min(limit, bytes);
    }
  }
  limit += std::uint64_t{machine.totalswap} * machine.mem_unit;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit cap{}; getrlimit(resource, &cap) == 0) {
      limit = std::min<std::uint64_t>(limit, cap.rlim_cur);
    }
  }
  return limit;
#else
  return UINT64_MAX;
#endif
}

/// Lines of `key : value`, with an empty one after each processor. Other systems give none.
inline std::ifstream open_cpuinfo() { return std::ifstream("/proc/cpuinfo"); }

}  // namespace weft::detail::platform
