// Kernels built at run time by the system's C++ compiler.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <weft/module/module.hpp>
#include <weft/pass/lower.hpp>
#include <weft/runtime/kernel.hpp>

namespace weft {

struct JitOptions {
  /// A path, or a name to find in `PATH`. By default `$WEFT_CXX`, or else c++, g++ or clang++.
  std::string compiler{};

  /// Passed after Weft's own, one argument each.
  std::vector<std::string> flags{};

  /// By default `$WEFT_CACHE_DIR`, or else `$XDG_CACHE_HOME/weft` or `~/.cache/weft`.
  std::filesystem::path cache_directory{};

  /// Past this, the entries used longest ago are removed. With 0, entries are left alone and
  /// unused.
  std::uintmax_t cache_bytes = std::uintmax_t{256} << 20U;
};

/// Lowers `plan`, and builds it for this processor unless the cache has it already. Any target
/// runs here: vectors that are too wide are split.
RuntimeKernel jit(const AnyPlan& plan, const Target& target, const JitOptions& options = {});
RuntimeKernel jit(const AnyPlan& plan, const JitOptions& options = {});

/// `module` has one function.
RuntimeKernel jit(const Module& module, const JitOptions& options = {});

}  // namespace weft
