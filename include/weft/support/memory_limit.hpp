// Refusing what memory cannot hold, before the system ends the process for trying.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <fstream>
#include <new>
#include <string_view>
#include <type_traits>

#include <sys/resource.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/sysinfo.h>
#endif

#include <weft/support/error.hpp>

namespace weft::detail {

inline std::uint64_t swap_bytes() {
#ifdef __linux__
  if (struct sysinfo system{}; sysinfo(&system) == 0) {
    return std::uint64_t{system.totalswap} * system.mem_unit;
  }
#endif
  return 0;
}

/// The most that this process could ever hold: the machine's memory and swap, or less if a
/// container or `ulimit` says so.
inline std::uint64_t memory_limit() {
  auto limit = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const char* file :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::uint64_t bytes = 0; std::ifstream(file) >> bytes) {
      limit = std::min(limit, bytes);
    }
  }
  limit += swap_bytes();
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit cap{}; getrlimit(resource, &cap) == 0) {
      limit = std::min<std::uint64_t>(limit, cap.rlim_cur);
    }
  }
  return limit;
}

[[noreturn]] inline void refuse_for_memory(std::string_view file, TextPieces cause) {
  throw_error({"cannot load ", file, ": it is too large for memory, since ", Text(cause),
               "; split it, or give the process more"});
}

/// Throws if loading `file` takes more `bytes` than the process could ever hold.
inline void check_fits_in_memory(std::string_view file, std::uint64_t bytes) {
  constexpr unsigned mebibyte_bits = 20;
  if (bytes >> mebibyte_bits == 0) {
    return;
  }
  if (const std::uint64_t limit = memory_limit(); bytes > limit) {
    refuse_for_memory(file, {"it needs ", bytes >> mebibyte_bits, " MiB and this process can have ",
                             limit >> mebibyte_bits});
  }
}

/// Returns `load()`. If memory runs out meanwhile, the error names `file`.
template <std::invocable Load>
std::invoke_result_t<const Load&> load_within_memory([[maybe_unused]] std::string_view file,
                                                     const Load& load) {
#ifdef __cpp_exceptions
  try {
    return load();
  } catch (const std::bad_alloc&) {
    refuse_for_memory(file, {"too little is free"});
  }
#else
  return load();
#endif
}

}  // namespace weft::detail
