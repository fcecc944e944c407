// Ahead-of-time compilation: declares the exports of kernels as source, an object or a shared
// library, which need nothing of Weft's; and `load_kernel`, which loads such a library.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <weft/module/module.hpp>
#include <weft/runtime/kernel.hpp>

namespace weft {

struct ExportOptions {
  /// As in `JitOptions`. It may be a cross-compiler.
  std::string compiler{};

  /// Passed after Weft's own, which include the instruction set of the functions' targets.
  std::vector<std::string> flags{};

  /// Whether parallel loops use OpenMP when the caller gives no executor. An object file that has
  /// such loops must then be linked with `-fopenmp`.
  bool openmp = true;
};

// Each writes `path`, and the C header beside it, with the extension .h. They refuse to replace a
// file that Weft did not write, or one that is read-only. If they throw, neither file changes.
void export_source(const Module& module, const std::filesystem::path& path);
void export_object(const Module& module, const std::filesystem::path& path,
                   const ExportOptions& options = {});
void export_library(const Module& module, const std::filesystem::path& path,
                    const ExportOptions& options = {});

/// The function called `name` of an exported shared library. Loading runs the library's code, so it
/// must be one that you trust.
RuntimeKernel load_kernel(const std::filesystem::path& library, const std::string& name = "kernel");

/// The `main` of a program that `weft_add_generated_library` runs. It exports `module` as the
/// arguments say, prints any error, and returns the exit status.
int generator_main(const Module& module, int argc, const char* const* argv);

}  // namespace weft
