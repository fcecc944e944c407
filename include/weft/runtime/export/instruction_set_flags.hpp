// The compiler options that build exported code for its target.
#pragma once

#include <string>

#include <weft/runtime/jit/system_compiler.hpp>
#include <weft/target/target.hpp>

namespace weft::detail {

/// The options of the features that `target` has, of Arm or else of x86.
inline Flags feature_options(const Target& target, bool of_arm) {
  Flags options;
  for (const TargetFeature& feature : target_features) {
    if (target.*feature.flag && is_of_arm(feature.word) == of_arm) {
      options.emplace_back(feature.option);
    }
  }
  return options;
}

/// SSE2 needs none. Nor does NEON, which is what 16-byte vectors with FMA mean.
inline Flags x86_flags(const Target& target) {
  Flags family;
  if (target.vector_bytes == 64) {
    family = {"-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma"};
  } else if (target.vector_bytes == 32) {
    family = {target.has_fma ? "-mavx2" : "-mavx"};
  } else if (!target.has_sse4) {
    return {};
  }
  return concatenated({family, feature_options(target, false)});
}

/// No processor older than version 8.2 has any of the extensions, and assemblers insist on it.
inline Flags arm_flags(const Target& target) {
  std::string extensions;
  for (const std::string& option : feature_options(target, true)) {
    extensions += option;
  }
  return extensions.empty() ? Flags{} : Flags{"-march=armv8.2-a" + extensions};
}

inline Flags instruction_set_flags([[maybe_unused]] const Target& target) {
#if defined(__x86_64__) || defined(__i386__)
  return x86_flags(target);
#elif defined(__aarch64__)
  return arm_flags(target);
#else
  return {};
#endif
}

}  // namespace weft::detail
