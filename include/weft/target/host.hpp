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

/// Whether this processor has the instructions that code for `target` uses.
inline bool supports(const Target& target) {
  const Target here = host();
  const bool has_registers =
      target.vector_bytes <= here.vector_bytes && target.vector_registers <= here.vector_registers;
  const bool lacks_fma = target.has_fma && !here.has_fma;
  const bool lacks_dot_quads = target.has_dot_quads && !here.has_dot_quads;
  return !target.is_gpu() && has_registers && !lacks_fma && !lacks_dot_quads;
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
