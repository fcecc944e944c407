// The JIT: emits C++, compiles it into a shared library unless that is cached, and loads the
// library.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weft/emit/emit.hpp>
#include <weft/runtime/jit/cache_key.hpp>
#include <weft/runtime/jit/disk_cache.hpp>
#include <weft/runtime/jit/jit.hpp>
#include <weft/runtime/jit/loaded_backend.hpp>
#include <weft/runtime/jit/system_compiler.hpp>
#include <weft/runtime/registry/bound_externals.hpp>
#include <weft/support/compiler.hpp>
#include <weft/support/needs_linux.hpp>

namespace weft {

WEFT_API RuntimeKernel jit(const Module& module, const JitOptions& options) {
  using namespace detail;
  require_linux("jit");
  const ir::Function function = module.only();
  const LoweredFunction& lowered = *HandleAccess::of(function);
  const std::string source = emit_for_jit(function);
  check_externals_bound(lowered);
  const SystemCompiler compiler(options.compiler);
  // The few functions of the C library that a kernel calls are in this process already. Those of
  // its maths library may not be. What an external function throws passes through the kernel.
  const Flags flags =
      concatenated({emitted_code_flags(),
                    {"-fexceptions", "-march=native", "-shared", "-nostdlib", "-lm"},
                    options.flags});
  const std::string key = cache_key(this_processor(), compiler.identity(), flags, source);
  const DiskCache cache(
      options.cache_directory.empty() ? default_cache_directory() : options.cache_directory,
      options.cache_bytes);
  const bool is_cached = options.cache_bytes > 0;
  const std::optional<std::string> known = is_cached ? cache.find(key) : std::nullopt;
  const std::string library =
      known ? *known
            : read_file(compiler.build(source, flags, TemporaryDirectory(cache.directory())));
  std::shared_ptr<LoadedBackend> backend;
  try {
    backend = std::make_shared<LoadedBackend>(library, cache.directory(), jit_symbol);
  } catch (const Error& error) {
    throw_error({"cannot load the kernel that the C++ compiler built: ", error.what()});
  }
  backend->bind(callables_of(lowered));
  if (is_cached && !known) {
    cache.insert(key, library);
  }
  return RuntimeKernel(backend);
}

WEFT_API RuntimeKernel jit(const AnyPlan& plan, const Target& target, const JitOptions& options) {
  return jit(lower(plan, target), options);
}

WEFT_API RuntimeKernel jit(const AnyPlan& plan, const JitOptions& options) {
  return jit(lower(plan), options);
}

}  // namespace weft
