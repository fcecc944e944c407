// The JIT for GPUs: emits CUDA, compiles it with NVRTC unless it is cached, and loads it. Also
// implements the call, which takes scratch memory from Weft's pool.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <weft/emit/cuda/emit_cuda.hpp>
#include <weft/emit/cuda/function.hpp>
#include <weft/emit/emit.hpp>
#include <weft/module/structure.hpp>
#include <weft/runtime/cuda/device_program.hpp>
#include <weft/runtime/cuda/kernel.hpp>
#include <weft/runtime/cuda/nvrtc.hpp>
#include <weft/runtime/jit/cache_key.hpp>
#include <weft/runtime/jit/disk_cache.hpp>

namespace weft::detail {

/// Machine code for the current GPU; or if NVRTC is too old to know that, PTX for the driver to
/// finish.
inline std::string build_for_device(const std::string& source, const Target& target,
                                    const JitOptions& options) {
  using nvidia::Nvrtc;
  const int actual = nvidia::Driver::current().compute_capability();
  const int needed = target.device.compute_capability;
  if (actual < needed) {
    throw_error({"the kernel needs compute capability ", needed, ", and this GPU has ", actual,
                 "; lower it for gpu::current_device()"});
  }
  const Nvrtc nvrtc(options.compiler, nvidia::Driver::current().major_version());
  const Nvrtc::Output output =
      nvrtc.knows(actual) ? Nvrtc::Output::machine_code : Nvrtc::Output::ptx;
  const int oldest_with_all = is_ampere_or_later(target) ? 80 : needed;
  const Flags flags = concatenated(
      {Nvrtc::flags_for(output, output == Nvrtc::Output::ptx ? oldest_with_all : actual),
       options.flags});
  if (options.cache_bytes == 0) {
    return nvrtc.compile(source, flags, output);
  }
  const DiskCache cache(
      options.cache_directory.empty() ? default_cache_directory() : options.cache_directory,
      options.cache_bytes);
  const std::string key = cache_key("GPU", nvrtc.identity(), flags, source);
  std::optional<std::string> code = cache.find(key);
  if (!code) {
    code = nvrtc.compile(source, flags, output);
    cache.insert(key, *code);
  }
  return *code;
}

}  // namespace weft::detail

namespace weft {
namespace gpu {

WEFT_API RuntimeKernel Kernel::on_stream() const {
  if (!program_) {
    detail::throw_error(
        {"the gpu::Kernel is empty; assign it a kernel, as from jit(plan, gpu::cuda())"});
  }
  return RuntimeKernel(std::make_shared<detail::DeviceBackend>(*program_, stream_));
}

WEFT_API std::vector<weft::AnyArgument> Kernel::unwrap(
    const std::vector<AnyArgument>& arguments) const {
  const auto& expected = program_->function.parameters;
  std::vector<weft::AnyArgument> values;
  for (const AnyArgument& argument : arguments) {
    const auto position = static_cast<int>(values.size());
    if (!argument.is_on_device_ && argument.value_.passed().view.is_view &&
        position < expected.size()) {
      detail::throw_error({"argument ", expected[position].name,
                           ": it is a view of the host's memory; pass gpu::view of a gpu::Array or "
                           "of a device pointer"});
    }
    values.push_back(argument.value_);
  }
  return values;
}

WEFT_API std::size_t Kernel::workspace_bytes(const std::vector<AnyArgument>& arguments) const {
  const RuntimeKernel kernel = on_stream();
  return kernel.workspace_bytes(unwrap(arguments));
}

WEFT_API void Kernel::call(const std::vector<AnyArgument>& arguments) const {
  const RuntimeKernel kernel = on_stream();
  const std::vector<weft::AnyArgument> values = unwrap(arguments);
  const bool needs_scratch =
      !workspace_ && !program_->program->is_constant(program_->function.shared_bytes, 0);
  const std::size_t bytes = needs_scratch ? kernel.workspace_bytes(values) : 0;
  const std::shared_ptr<void> scratch = detail::allocate_in_stream(bytes, stream_);
  kernel.with(workspace_.value_or(Workspace{scratch.get(), bytes})).call(values);
}

WEFT_API Kernel jit(const Module& module, const JitOptions& options) {
  using namespace detail;
  verify_finished(module);
  const Target target = gpu_target_of(module);
  const LoweredFunction function = *HandleAccess::of(module.only());
  // Other threads wait for the function's nodes while it is emitted, but not while it is built.
  const auto [source, kernels] = [&] {
    const CudaFunction emitted(function, jit_symbol);
    return std::pair{emitted.device_text(), emitted.kernels()};
  }();
  std::string code = build_for_device(cuda_preamble(target) + source, target, options);
  return Kernel(std::make_shared<const DeviceProgram>(function, std::move(code), kernels));
}

}  // namespace gpu

WEFT_API gpu::Kernel jit(const AnyPlan& plan, const gpu::CudaTarget& target,
                         const JitOptions& options) {
  return gpu::jit(lower(plan, target), options);
}

}  // namespace weft
