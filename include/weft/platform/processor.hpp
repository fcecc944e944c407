// What the processor and the system say about instruction sets and caches. Every user of `compile`
// parses this file, so it includes little.
#pragma once

#include <cstdint>

#ifdef __linux__
#include <unistd.h>
#ifdef __aarch64__
#include <sys/auxv.h>
#endif
#endif

namespace weft::detail::platform {

struct CpuidRegisters {
  std::uint32_t eax = 0;
  std::uint32_t ebx = 0;
  std::uint32_t ecx = 0;
  std::uint32_t edx = 0;
};

/// All are 0 for a leaf that the processor lacks, and on any but x86.
inline CpuidRegisters cpuid([[maybe_unused]] std::uint32_t leaf,
                            [[maybe_unused]] std::uint32_t subleaf) {
#if defined(__x86_64__) || defined(__i386__)
  const auto ask = [subleaf](std::uint32_t asked) {
    CpuidRegisters out;
    __asm__("cpuid"
            : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
            : "a"(asked), "c"(subleaf));
    return out;
  };
  if (const std::uint32_t last_leaf = ask(0).eax; leaf <= last_leaf) {
    return ask(leaf);
  }
#endif
  return {};
}

/// An entry of the auxiliary vector of Linux on 64-bit Arm; elsewhere 0.
inline std::uint64_t arm_capabilities([[maybe_unused]] int key) {
#if defined(__linux__) && defined(__aarch64__)
  return getauxval(static_cast<std::uint64_t>(key));
#else
  return 0;
#endif
}

/// Of the data caches, in bytes. A size that the system does not give is 0 or less.
struct CacheSizes {
  std::int64_t l1 = 0;
  std::int64_t l2 = 0;
  std::int64_t l3 = 0;
};

inline CacheSizes cache_sizes() {
#ifdef _SC_LEVEL1_DCACHE_SIZE
  return {sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE),
          sysconf(_SC_LEVEL3_CACHE_SIZE)};
#else
  return {};
#endif
}

}  // namespace weft::detail::platform
