// Version 1 of the interface to emitted code, as the library that loads such code sees it.
// emit/c_declarations.hpp has the same structures as text. They may never change: a new version
// gets new ones beside them.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/ir/external.hpp>
#include <weft/ir/function.hpp>
#include <weft/ir/type.hpp>
#include <weft/target/target.hpp>

namespace weft::detail::c {

inline constexpr std::int32_t interface_version = 1;
inline constexpr std::size_t message_size = 1024;

/// A function's descriptor is the symbol with this after its name.
inline constexpr const char* descriptor_suffix = "_weft_kernel";

/// Each kind at its code.
inline constexpr ParameterKind kinds[] = {ParameterKind::input, ParameterKind::output,
                                          ParameterKind::scalar, ParameterKind::extent,
                                          ParameterKind::inout};

constexpr std::int32_t code_of(ParameterKind kind) {
  std::int32_t code = 0;
  while (kinds[code] != kind) {
    ++code;
  }
  return code;
}

struct Parameter {
  const char* name;
  std::int32_t kind;
  std::int32_t type;
  std::int32_t rank;
  std::int32_t has_free_last_stride;
  std::int64_t alignment;
  std::int64_t offset;
};

/// Code that the JIT built calls external functions through a table of these.
struct External {
  Callable::Invoke function;
  const void* object;
};

inline constexpr const char* table_symbol = "weft_externals";

/// Runs the iterations from `begin` up to `end`, with one task's part of the workspace.
using Loop = void (*)(const void* closure, std::int64_t begin, std::int64_t end, char* scratch);

struct Threads {
  void (*run)(const Threads* self, std::int64_t extent, Loop loop, const void* closure);
};

/// A bit for each of `target_features`.
constexpr std::int32_t features_of(const Target& target) {
  std::int32_t features = 0;
  for (std::int32_t bit = 1; const TargetFeature& feature : target_features) {
    features |= target.*feature.flag ? bit : 0;
    bit *= 2;
  }
  return features;
}

/// As much of a target as a descriptor records.
constexpr Target target_with(int vector_bytes, std::int32_t features) {
  Target target{.vector_bytes = vector_bytes};
  for (std::int32_t bit = 1; const TargetFeature& feature : target_features) {
    target.*feature.flag = (features & bit) != 0;
    bit *= 2;
  }
  return target;
}

constexpr Text describe_features(const Target& target) {
  Text text;
  for (const TargetFeature& feature : target_features) {
    if (target.*feature.flag) {
      text.append({text.empty() ? " with " : " and ", feature.name});
    }
  }
  return text;
}

inline constexpr std::int32_t parallel_trait = 1;   ///< It has a parallel loop.
inline constexpr std::int32_t unaliased_trait = 2;  ///< It assumes that its arguments are apart.

struct Kernel {
  std::int32_t version;
  std::int32_t vector_bytes;
  std::int32_t features;  ///< As `features_of` gives them
  std::int32_t traits;
  std::int32_t parameter_count;
  const Parameter* parameters;

  /// Verifies the requirements. Returns 0, with the shared and the task's bytes of the workspace
  /// in `bytes`; or else a status, with a `message`.
  int (*measure)(const Tensor* arguments, std::int64_t* bytes, char* message);
  void (*run)(const Tensor* arguments, char* workspace, const Threads* threads);
};

}  // namespace weft::detail::c
