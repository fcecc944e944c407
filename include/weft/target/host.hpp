// The processor that the program is running on, whatever it was compiled for.
#pragma once

#include <weft/target/target.hpp>

namespace weft::cpu {

/// The default target of everything that is lowered at run time.
inline Target host() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool has_avx512 = __builtin_cpu_supports("avx512f") &&
                            __builtin_cpu_supports("avx512dq") &&
                            __builtin_cpu_supports("avx512bw");
    if (!has_avx512) {
      return avx2();
    }
    return __builtin_cpu_supports("avx512vnni") ? avx512_vnni() : avx512();
  }
  if (__builtin_cpu_supports("avx")) {
    return {.vector_bytes = 32};
  }
  return __builtin_cpu_supports("sse2") ? sse2() : generic();
#elif defined(__aarch64__)
  return neon();
#else
  return generic();
#endif
}

}  // namespace weft::cpu
