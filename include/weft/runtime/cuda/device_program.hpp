// Loads a function's compiled kernels into the CUDA driver, and runs the function's host code,
// which launches them.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <weft/ir/launch.hpp>
#include <weft/module/module.hpp>
#include <weft/runtime/cuda/device.hpp>
#include <weft/runtime/cuda/driver.hpp>
#include <weft/runtime/interpret/evaluating_backend.hpp>

namespace weft::detail {

class DeviceProgram {
 public:
  struct Kernel {
    nvidia::Handle handle;
    Launch launch;
    Captures captures;
    Vector<BufferId> shared;
  };

  /// `code` is what NVRTC has made of `lowered`, and `names` are its kernels.
  DeviceProgram(const LoweredFunction& lowered, std::string code,
                const std::map<StmtId, std::string>& names)
      : program(lowered.program.copy()), function(lowered.code), code_(std::move(code)) {
    const nvidia::Driver& driver = nvidia::Driver::current();
    nvidia::Handle library = nullptr;
    driver.check(
        driver.load_library(&library, code_.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "load the kernels");
    library_ = {library, [&driver, owner = nvidia::OwningContext(driver)](nvidia::Handle loaded) {
                  // The kernels may still be running, in this thread's context or in the first.
                  driver.wait_for_context();
                  owner.run([](const nvidia::Driver& first) { first.wait_for_context(); });
                  driver.unload_library(loaded);
                }};
    for (const auto& [id, name] : names) {
      const Launch launch(*program, id);
      nvidia::Handle handle = nullptr;
      driver.check(driver.get_kernel(&handle, library, name.c_str()), {"find the kernel ", name});
      kernels.emplace(id, Kernel{handle, launch, {*program, launch}, launch.shared_buffers()});
    }
  }

  /// Lets `kernel` have all the shared memory of the current device, which is `most` bytes.
  void grant_shared_memory(const Kernel& kernel, int most) const {
    const nvidia::Driver& driver = nvidia::Driver::current();
    const std::pair grant{kernel.handle, driver.device()};
    const std::scoped_lock lock(mutex_);
    if (!grants_.contains(grant)) {
      driver.check(driver.set_kernel_attribute(nvidia::dynamic_shared_bytes_attribute, most,
                                               grant.first, grant.second),
                   "grant shared memory");
      grants_.insert(grant);
    }
  }

  std::shared_ptr<const Program> program;
  Function function;
  std::map<StmtId, Kernel> kernels;

 private:
  std::string code_;
  std::shared_ptr<void> library_;
  mutable std::mutex mutex_;
  mutable std::set<std::pair<nvidia::Handle, int>> grants_;  ///< A kernel, and a device
};

/// One call. The host's statements are few, so they are interpreted.
class HostCall : Evaluator {
 public:
  HostCall(const DeviceProgram& loaded, const c::Tensor* arguments, std::byte* workspace,
           gpu::Stream stream)
      : Evaluator(*loaded.program), loaded_(loaded), workspace_(workspace), stream_(stream) {
    begin_call(loaded.function, arguments);
    for (const Parameter& parameter : loaded.function.parameters) {
      const c::Tensor& argument = *arguments++;
      addresses_[parameter.buffer] = nvidia::address_of(argument.data);
      if (is_tensor(parameter.kind) && element_count(argument.extents, argument.rank) > 0 &&
          !driver_.can_access(argument.data)) {
        throw_error({"argument ", parameter.name,
                     ": the GPU cannot reach its memory; copy it into a gpu::Array"});
      }
    }
    if (workspace != nullptr && !driver_.can_access(workspace)) {
      throw_error({"the GPU cannot reach the workspace; give one in device memory"});
    }
  }

  void execute(StmtId id) {
    const StmtNode& node = program()[id];
    if (is_launched(node.loop_kind)) {
      launch(loaded_.kernels.at(id));
    } else if (node.kind == StmtKind::loop) {
      for (std::int64_t i = 0, extent = evaluate(node.extent()); i < extent; ++i) {
        set(node.var, i);
        execute(node.body());
      }
    } else if (node.kind == StmtKind::branch) {
      execute(evaluate(node.condition()) != 0 ? node.body() : node.otherwise());
    } else {
      enter(node);
      for (const StmtId child : node.children) {
        execute(child);
      }
    }
  }

 private:
  void enter(const StmtNode& node) {
    if (node.kind == StmtKind::let) {
      bind(node.var, node.value());
    }
    for (const BufferId buffer : node.buffers) {
      addresses_[buffer] = nvidia::address_of(workspace_) +
                           static_cast<nvidia::Address>(evaluate(program()[buffer].offset));
    }
  }

  std::int64_t shared_bytes(const DeviceProgram::Kernel& kernel) {
    std::int64_t bytes = 0;
    for (const BufferId id : kernel.shared) {
      const Buffer& buffer = program()[id];
      bytes =
          greater(bytes, evaluate(buffer.offset) + (evaluate(buffer.size) * size_of(buffer.type)));
    }
    if (bytes > nvidia::default_shared_bytes) {
      const int most = driver_.attribute(nvidia::most_shared_bytes_attribute);
      if (bytes > most) {
        throw_error({kernel.launch.name(), " needs ", bytes,
                     " bytes of shared memory, and this GPU allows ", most,
                     "; lower it for gpu::current_device()"});
      }
      loaded_.grant_shared_memory(kernel, most);
    }
    return bytes;
  }

  void launch(const DeviceProgram::Kernel& kernel) {
    std::vector<unsigned> sizes;
    for (const LoopKind kind : block_kinds) {
      const ExprId extent = kernel.launch.extent(kind);
      const std::int64_t blocks = extent == ExprId::none ? 1 : evaluate(extent);
      if (blocks <= 0) {
        return;
      }
      sizes.push_back(static_cast<unsigned>(lesser(blocks, UINT32_MAX)));
    }
    for (const LoopKind kind : thread_kinds) {
      sizes.push_back(static_cast<unsigned>(kernel.launch.threads(kind)));
    }
    // CUDA runs on little-endian hosts alone, so a narrower value starts where its 64 bits do.
    std::vector<std::uint64_t> values;
    for (const BufferId buffer : kernel.captures.buffers) {
      values.push_back(addresses_.at(buffer));
    }
    for (const VarId var : kernel.captures.vars) {
      values.push_back(static_cast<std::uint64_t>(value_of(var)));
    }
    std::vector<void*> pointers;
    pointers.reserve(values.size());
    for (std::uint64_t& value : values) {
      pointers.push_back(&value);
    }
    const auto bytes = static_cast<unsigned>(shared_bytes(kernel));
    const nvidia::Status status =
        driver_.launch(kernel.handle, sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5],
                       bytes, stream_.handle, pointers.data(), nullptr);
    if (status != 0) {
      driver_.check(status, {"launch the kernel for ", kernel.launch.name()});
    }
  }

  const nvidia::Driver& driver_ = nvidia::Driver::current();
  const DeviceProgram& loaded_;
  std::byte* workspace_;
  gpu::Stream stream_;
  std::map<BufferId, nvidia::Address> addresses_;
};

/// Runs a GPU function as a `RuntimeKernel`. Its argument checks only compare addresses and never
/// read through them, so they work on device memory too.
class DeviceBackend : public EvaluatingBackend {
 public:
  /// `loaded` outlives it.
  DeviceBackend(const DeviceProgram& loaded, gpu::Stream stream)
      : EvaluatingBackend(loaded.program, loaded.function), loaded_(loaded), stream_(stream) {}

  bool assumes_no_aliasing() const override { return function().assumes_no_aliasing; }

  ScratchNeeds measure(const c::Tensor* arguments) const override {
    Evaluator evaluator(program());
    evaluator.begin_call(function(), arguments);
    return {evaluator.evaluate(function().shared_bytes), 0};
  }

  void run(const c::Tensor* arguments, std::byte* workspace,
           const Scheduler& /*scheduler*/) const override {
    HostCall(loaded_, arguments, workspace, stream_).execute(function().body);
  }

 private:
  const DeviceProgram& loaded_;
  gpu::Stream stream_;
};

}  // namespace weft::detail
