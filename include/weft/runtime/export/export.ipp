// Writes, builds and loads exported kernels.
#pragma once

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weft/emit/emit.hpp>
#include <weft/platform/library.hpp>
#include <weft/runtime/export/export.hpp>
#include <weft/runtime/export/export_files.hpp>
#include <weft/runtime/export/instruction_set_flags.hpp>
#include <weft/runtime/jit/loaded_backend.hpp>
#include <weft/runtime/jit/system_compiler.hpp>
#include <weft/support/compiler.hpp>
#include <weft/support/needs_linux.hpp>

namespace weft::detail {

/// One file has one set of flags, and a function must not need more than its own target has.
inline const Target& common_target(const Module& module) {
  const Target& first = module.begin()->target();
  for (const ir::Function& function : module) {
    if (function.target().vector_bytes != first.vector_bytes ||
        c::features_of(function.target()) != c::features_of(first)) {
      throw_error({module.begin()->name(), " and ", function.name(), " are for different ",
                   "instruction sets; export them to separate files"});
    }
  }
  return first;
}

inline void export_built(const Module& module, const fs::path& path, const ExportOptions& options,
                         const Flags& kind) {
  const ExportFiles files(path);
  const std::string source = emit_cpp(module);
  const Target& target = common_target(module);
  Flags flags = concatenated({emitted_code_flags(), instruction_set_flags(target), kind});
  const auto is_parallel = [](const ir::Function& function) {
    return has_parallel_loop(*HandleAccess::of(function)->program.lock(),
                             HandleAccess::of(function)->code.body);
  };
  if (options.openmp && std::ranges::any_of(module, is_parallel)) {
    flags.emplace_back("-fopenmp");
  }
  const TemporaryDirectory scratch(system_temporary_directory());
  const fs::path built =
      SystemCompiler(options.compiler).build(source, concatenated({flags, options.flags}), scratch);
  files.write(module, read_file(built));
}

}  // namespace weft::detail

namespace weft {

WEFT_API void export_source(const Module& module, const std::filesystem::path& path) {
  detail::ExportFiles(path).write(module, emit_cpp(module));
}

WEFT_API void export_object(const Module& module, const std::filesystem::path& path,
                            const ExportOptions& options) {
  detail::export_built(module, path, options, {"-c"});
}

WEFT_API void export_library(const Module& module, const std::filesystem::path& path,
                             const ExportOptions& options) {
  // The driver would add the C++ library, which nothing here calls.
  detail::export_built(module, path, options,
                       {"-shared", "-static-libstdc++", "-Wl,--as-needed", "-lm"});
}

WEFT_API RuntimeKernel load_kernel(const std::filesystem::path& library, const std::string& name) {
  using namespace detail;
  require_linux("load_kernel");
  InputFile file(library);
  if (file.start(platform::elf_magic.size()) != platform::elf_magic) {
    throw_error({library.string(), ": it is not a shared library"});
  }
  const std::string bytes = std::move(file).contents();
  try {
    const auto backend = std::make_shared<LoadedBackend>(bytes, system_temporary_directory(), name);
    const c::Kernel& kernel = backend->descriptor();
    const Target target = c::target_with(kernel.vector_bytes, kernel.features);
    if (!instruction_set_flags(target).empty() && !cpu::supports(target)) {
      throw_error({name, " needs vectors of ", kernel.vector_bytes, " bytes",
                   c::describe_features(target),
                   ", which this processor lacks; export it for another target"});
    }
    return RuntimeKernel(backend);
  } catch (const Error& error) {
    throw_error({library.string(), ": ", error.what()});
  }
}

WEFT_API int generator_main(const Module& module, int argc, const char* const* argv) {
  try {
    ExportOptions options;
    std::filesystem::path output;
    for (int i = 1; i < argc; ++i) {
      const std::string argument = argv[i];
      const std::string value = argument.substr(argument.find('=') + 1);
      if (argument.starts_with("--output=")) {
        output = value;
      } else if (argument.starts_with("--compiler=")) {
        options.compiler = value;
      } else if (argument.starts_with("--flag=")) {
        options.flags.push_back(value);
      } else if (argument == "--no-openmp") {
        options.openmp = false;
      } else if (argument.starts_with("--")) {
        detail::throw_error({"there is no option ", argument});
      }
    }
    if (output.extension() == ".cpp") {
      export_source(module, output);
    } else if (output.extension() == ".o") {
      export_object(module, output, options);
    } else if (output.extension() == ".so") {
      export_library(module, output, options);
    } else {
      detail::throw_error({"give --output=FILE, ending in .cpp, .o or .so, and optionally ",
                           "--compiler=PATH, --flag=FLAG and --no-openmp"});
    }
    return 0;
  } catch (const Error& error) {
    static_cast<void>(std::fprintf(stderr, "%s: %s\n", argc > 0 ? argv[0] : "weft", error.what()));
    return 1;
  }
}

}  // namespace weft
