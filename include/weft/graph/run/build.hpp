// Declares `build`, which compiles a module to fused kernels and the control flow around them.
#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <weft/graph/extend/gradient.hpp>
#include <weft/graph/module.hpp>
#include <weft/graph/value.hpp>
#include <weft/runtime/jit/jit.hpp>
#include <weft/tune/task.hpp>

namespace weft::graph {
namespace detail {
struct Built;
}

struct BuildOptions {
  Target target = cpu::host();  ///< Or a GPU's
  JitOptions jit{};
  /// Takes the place of `jit` for a CPU. Several threads may call it at once.
  std::function<RuntimeKernel(const weft::Module&)> builder{};

  /// Runs between the pattern passes that require gradients, and those that do not.
  std::optional<Gradient> gradient{};

  /// A kernel whose task has a record in this log gets that schedule.
  std::filesystem::path tuning_log{};
  // These two are part of each task's key.
  int threads = 0;  ///< That the tasks are timed on; 0 for all
  /// For each symbol, and for `?`. One that is left out is 1,024, or what else suits the kernel.
  tune::Dims sample_extents{};
};

struct BuildReport {
  int kernels = 0;        ///< Groups that compute the same share one.
  int tuned_kernels = 0;  ///< Those whose schedules are from the log
  int kernel_calls = 0;   ///< The places that call one
  std::size_t constant_bytes = 0;
  std::size_t tensor_bytes = 0;     ///< Of the memory plan, for each call in progress
  std::size_t workspace_bytes = 0;  ///< Likewise, of the kernels' own scratch
};

/// Copies share their kernels, and threads can share one.
class Executable {
 public:
  /// Nothing, until one is assigned.
  Executable() = default;
  /// Serves `build`.
  explicit Executable(std::shared_ptr<detail::Built> built) : built_(std::move(built)) {}

  /// Checks the arguments, and runs `@main`.
  template <std::convertible_to<Value>... Arguments>
  Value operator()(const Arguments&... arguments) const {
    return call({Value(arguments)...});
  }
  Value call(const std::vector<Value>& arguments) const;

  const BuildReport& report() const&;

  // A temporary gives copies, since a reference would outlive it.
  BuildReport report() const&& { return report(); }

 private:
  detail::Built& built() const;

  std::shared_ptr<detail::Built> built_;
};

/// The module after the passes that `build` runs, in the current `PassContext`.
Module optimize(const Module& module, const BuildOptions& options = {});

Executable build(const Module& module, const BuildOptions& options = {});

/// A task for each kernel that `build` would make with these options, those with most arithmetic
/// first.
std::vector<tune::SearchTask> extract_tasks(const Module& module, const BuildOptions& options = {});

}  // namespace weft::graph
