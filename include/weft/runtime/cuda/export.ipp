// Writes and builds exported kernels for a GPU.
#pragma once

#include <string>

#include <weft/emit/cuda/emit_cuda.hpp>
#include <weft/runtime/cuda/export.hpp>
#include <weft/runtime/cuda/nvrtc.hpp>
#include <weft/runtime/export/export_files.hpp>

namespace weft::detail {

inline fs::path find_nvcc(std::string wanted) {
  if (wanted.empty()) {
    wanted = environment("WEFT_NVCC");
  }
  for (const std::string& name :
       wanted.empty() ? Flags{"nvcc", "/usr/local/cuda/bin/nvcc"} : Flags{wanted}) {
    if (const std::optional<fs::path> found = find_program(name)) {
      return *found;
    }
  }
  throw_error({wanted.empty() ? "nvcc" : string_literal(wanted),
               " was not found; install the CUDA toolkit, or name nvcc in WEFT_NVCC or the option "
               "`compiler`"});
}

inline void export_with_nvcc(const Module& module, const fs::path& path,
                             const gpu::ExportOptions& options, const char* kind) {
  const ExportFiles files(path);
  const std::string source = emit_cuda(module);
  const Flags flags =
      concatenated({nvidia::Nvrtc::flags_for(nvidia::Nvrtc::Output::machine_code,
                                             gpu_target_of(module).device.compute_capability),
                    {"-x", "cu", "-O2", "-Xcompiler", "-fPIC", kind},
                    options.flags});
  const TemporaryDirectory scratch(system_temporary_directory());
  const fs::path built =
      SystemCompiler(find_nvcc(options.compiler).string()).build(source, flags, scratch);
  files.write(module, read_file(built));
}

}  // namespace weft::detail

namespace weft::gpu {

WEFT_API void export_ptx(const Module& module, const std::filesystem::path& path,
                         const ExportOptions& options) {
  using detail::nvidia::Nvrtc;
  detail::check_replaceable(path);
  const std::string source = detail::emit_device_code(module);
  const detail::Flags flags =
      Nvrtc::flags_for(Nvrtc::Output::ptx, detail::gpu_target_of(module).device.compute_capability);
  const std::string ptx =
      Nvrtc(options.compiler)
          .compile(source, detail::concatenated({flags, options.flags}), Nvrtc::Output::ptx);
  detail::replace_file(path, ptx.substr(0, ptx.find('\0')));
}

WEFT_API void export_source(const Module& module, const std::filesystem::path& path) {
  detail::ExportFiles(path).write(module, emit_cuda(module));
}

WEFT_API void export_object(const Module& module, const std::filesystem::path& path,
                            const ExportOptions& options) {
  detail::export_with_nvcc(module, path, options, "-c");
}

WEFT_API void export_library(const Module& module, const std::filesystem::path& path,
                             const ExportOptions& options) {
  detail::export_with_nvcc(module, path, options, "-shared");
}

}  // namespace weft::gpu
