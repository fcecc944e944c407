// Detects the processor's instruction sets and caches at run time, and dispatches to code built for
// them.
#pragma once

#include <cstdint>

#include <weft/platform/processor.hpp>
#include <weft/platform/system.hpp>
#include <weft/support/error.hpp>
#include <weft/target/target.hpp>

namespace weft::detail {

/// Unlike the bits of `cpuid`, these builtins also ask whether the system saves the registers.
inline Target host_family() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool has_avx512 = __builtin_cpu_supports("avx512f") &&
                            __builtin_cpu_supports("avx512dq") &&
                            __builtin_cpu_supports("avx512bw");
    return has_avx512 ? cpu::avx512() : cpu::avx2();
  }
  if (__builtin_cpu_supports("avx")) {
    return {.vector_bytes = 32};
  }
  return __builtin_cpu_supports("sse2") ? cpu::sse2() : cpu::generic();
#elif defined(__aarch64__)
  // Where the system cannot be asked, the program would not run without what it was compiled for.
  return platform::is_linux ? cpu::neon() : cpu::native();
#else
  return cpu::generic();
#endif
}

inline std::uint64_t read_feature_word(FeatureWord word) {
  switch (word) {
    case FeatureWord::cpuid_1_ecx:
      return platform::cpuid(1, 0).ecx;
    case FeatureWord::cpuid_7_ecx:
      return platform::cpuid(7, 0).ecx;
    case FeatureWord::cpuid_7_1_eax:
      return platform::cpuid(7, 1).eax;
    case FeatureWord::hwcap:
    case FeatureWord::hwcap2:
      return platform::arm_capabilities(auxiliary_key(word));
  }
  return 0;
}

/// This processor with every feature that it can run, even those of narrower targets. It is read
/// once, since `cpuid` takes microseconds in a virtual machine.
inline Target host_with_all_features() {
  static const Target known = [] {
    Target target = host_family();
    for (const TargetFeature& feature : target_features) {
      if (feature.vector_bytes != by_family && feature.vector_bytes <= target.vector_bytes) {
        target.*feature.flag |= (read_feature_word(feature.word) >> feature.bit & 1U) != 0;
      }
    }
    return target;
  }();
  return known;
}

/// A size that the system did not give stays as it is.
constexpr Target with_caches(Target target, const platform::CacheSizes& sizes) {
  target.l1_bytes = sizes.l1 > 0 ? sizes.l1 : target.l1_bytes;
  target.l2_bytes = sizes.l2 > 0 ? sizes.l2 : target.l2_bytes;
  target.l3_bytes = sizes.l3 > 0 ? sizes.l3 : target.l3_bytes;
  return target;
}

}  // namespace weft::detail

namespace weft::cpu {

/// The default target of everything that is lowered at run time.
inline Target host() {
  static const Target known = [] {
    Target target = detail::host_with_all_features();
    for (const detail::TargetFeature& feature : detail::target_features) {
      target.*feature.flag &=
          feature.vector_bytes == detail::by_family || feature.vector_bytes == target.vector_bytes;
    }
    return detail::with_caches(target, detail::platform::cache_sizes());
  }();
  return known;
}

/// Whether this processor has the instructions that code for `target` uses.
inline bool supports(const Target& target) {
  const Target here = detail::host_with_all_features();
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
