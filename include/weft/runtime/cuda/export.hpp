// Declares the exports of GPU kernels as PTX, source, an object or a shared library, which need
// nothing of Weft's. Exporting needs no GPU.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <weft/module/module.hpp>

namespace weft::gpu {

struct ExportOptions {
  /// For PTX, NVRTC's library, as in `JitOptions`. Otherwise a path, or a name to find in `PATH`:
  /// by default `$WEFT_NVCC`, or else nvcc.
  std::string compiler{};
  /// Passed after Weft's own, which include the architecture of the functions' targets.
  std::vector<std::string> flags{};
};

/// The kernels alone. `emit_cuda` shows how each is launched.
void export_ptx(const Module& module, const std::filesystem::path& path,
                const ExportOptions& options = {});

// Each of these also writes the C header, as the exports for a CPU do.

void export_source(const Module& module, const std::filesystem::path& path);

/// It must be linked with the CUDA runtime.
void export_object(const Module& module, const std::filesystem::path& path,
                   const ExportOptions& options = {});

/// It has the CUDA runtime in it, and needs only the driver.
void export_library(const Module& module, const std::filesystem::path& path,
                    const ExportOptions& options = {});

}  // namespace weft::gpu
