// Detects the instruction sets of the processor at run time, and dispatches to code built for them.
#pragma once

#include <weft/support/error.hpp>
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
    if (!__builtin_cpu_supports("avx512vnni")) {
      return avx512();
    }
    return __builtin_cpu_supports("avx512vbmi") ? avx512_vbmi() : avx512_vnni();
  }
  if (__builtin_cpu_supports("avx")) {
    return {.vector_bytes = 32};
  }
  if (__builtin_cpu_supports("sse4.1")) {
    return sse4();
  }
  return __builtin_cpu_supports("sse2") ? sse2() : generic();
#elif defined(__aarch64__)
  return neon();
#else
  return generic();
#endif
}

/// Whether this processor has the instructions that code for `target` uses.
inline bool supports(const Target& target) {
  Target here = host();
  here.has_sse4 = here.has_sse4 || here.vector_bytes > 16;
  for (const detail::TargetFeature& feature : detail::target_features) {
    if (target.*feature.flag && !(here.*feature.flag)) {
      return false;
    }
  }
  return !target.is_gpu() && target.vector_bytes <= here.vector_bytes &&
         target.vector_registers <= here.vector_registers;
}

/// Returns `function.template operator()<target>()`, for the first of the targets that this
/// processor supports. Throws `Error` if it supports none.
template <Target first, Target... rest, class Function>
  requires requires(const Function& function) { function.template operator()<first>(); }
decltype(auto) dispatch(const Function& function) {
  if (!supports(first)) {
    if constexpr (sizeof...(rest) > 0) {
      return dispatch<rest...>(function);
    } else {
      detail::throw_error({"cpu::dispatch: this processor supports none of the targets; end the ",
                           "list with one that every processor of its kind has"});
    }
  }
  return function.template operator()<first>();
}

}  // namespace weft::cpu
