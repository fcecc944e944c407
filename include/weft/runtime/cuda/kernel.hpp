// Kernels that are built for the GPU at run time, and their calls.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <weft/runtime/cuda/device.hpp>
#include <weft/runtime/jit/jit.hpp>

namespace weft {

namespace detail {
class DeviceProgram;
}

namespace gpu {

/// A `gpu::view` or a number. A view of the host's is taken too, so that the call can name it.
class AnyArgument {
 public:
  // NOLINTBEGIN(google-explicit-constructor): lists are written as their views and numbers.
  template <class Described>
  AnyArgument(const View<Described>& view) : value_(view.layout), is_on_device_(true) {}

  template <std::convertible_to<weft::AnyArgument> Other>
  AnyArgument(Other other) : value_(std::move(other)) {}
  // NOLINTEND(google-explicit-constructor)

 private:
  friend class Kernel;

  weft::AnyArgument value_;
  bool is_on_device_ = false;
};

/// A call checks its arguments as on a CPU, queues its launches on the stream, and returns at once.
/// Copies share their code, and threads can share one unless it has a workspace.
class Kernel {
 public:
  /// No kernel, until one is assigned.
  Kernel() = default;

  /// Serves `jit`.
  explicit Kernel(std::shared_ptr<const detail::DeviceProgram> program)
      : program_(std::move(program)) {}

  std::vector<KernelParameter> parameters() const { return on_stream().parameters(); }

  template <std::convertible_to<AnyArgument>... As>
  void operator()(const As&... arguments) const {
    call({AnyArgument(arguments)...});
  }

  /// As above, for a number of arguments that is chosen at run time.
  void call(const std::vector<AnyArgument>& arguments) const;

  /// The device memory that these arguments need between launches.
  template <std::convertible_to<AnyArgument>... As>
  std::size_t workspace_bytes(const As&... arguments) const {
    return workspace_bytes(std::vector<AnyArgument>{AnyArgument(arguments)...});
  }

  std::size_t workspace_bytes(const std::vector<AnyArgument>& arguments) const;

  /// This kernel, keeping its scratch in `memory`, which is on the device. Without one, each call
  /// takes its scratch from a pool, in the order of the stream.
  [[nodiscard]] Kernel with(const Workspace& memory) const {
    Kernel changed = *this;
    changed.workspace_ = memory;
    return changed;
  }

  /// This kernel, queueing its work on `stream`.
  [[nodiscard]] Kernel with(Stream stream) const {
    Kernel changed = *this;
    changed.stream_ = stream;
    return changed;
  }

 private:
  RuntimeKernel on_stream() const;
  std::vector<weft::AnyArgument> unwrap(const std::vector<AnyArgument>& arguments) const;

  std::shared_ptr<const detail::DeviceProgram> program_;
  Stream stream_;
  std::optional<Workspace> workspace_;
};

/// Builds the one function of `module` for the current GPU, unless the cache has it. The `compiler`
/// of the options names NVRTC's library, and the flags are NVRTC's.
Kernel jit(const Module& module, const JitOptions& options = {});

}  // namespace gpu

/// Lowers `plan` for `target`, and then builds it as `gpu::jit` does.
gpu::Kernel jit(const AnyPlan& plan, const gpu::CudaTarget& target, const JitOptions& options = {});

}  // namespace weft
