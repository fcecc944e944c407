// Implements `build`: optimizes and fuses the graph, assembles it, compiles its kernels and plans
// its memory. Also implements the call of the result.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <weft/graph/extend/custom.hpp>
#include <weft/graph/extend/pattern_pass.hpp>
#include <weft/graph/passes/passes.hpp>
#include <weft/graph/run/arguments.hpp>
#include <weft/graph/run/assemble.hpp>
#include <weft/graph/run/kernels.hpp>
#include <weft/graph/run/machine.hpp>
#include <weft/graph/run/memory_plan.hpp>
#include <weft/pass/context.hpp>

namespace weft::graph {
namespace detail {

struct Built {
  explicit Built(const Module& module) : interface(module), program(assemble(module)) {}

  ArgumentChecker interface;
  Program program;
  BuildReport report;

  /// Each call in progress has an arena, which a later one uses again.
  std::shared_ptr<void> take_arena() {
    const std::scoped_lock lock(mutex_);
    if (arenas_.empty()) {
      const std::size_t bytes = program.tensor_bytes + program.workspace_bytes;
      return program.device != nullptr ? program.device->allocate(bytes) : allocate_on_host(bytes);
    }
    std::shared_ptr<void> arena = std::move(arenas_.back());
    arenas_.pop_back();
    return arena;
  }
  void give_back(std::shared_ptr<void> arena) {
    const std::scoped_lock lock(mutex_);
    arenas_.push_back(std::move(arena));
  }

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> arenas_;
};

inline std::size_t constant_bytes(const Program& program) {
  std::map<const Storage*, std::size_t> sizes;
  const auto count = [&](const std::optional<Tensor>& tensor) {
    if (tensor) {
      sizes[tensor->storage().get()] = bytes_of(tensor->type());
    }
  };
  std::ranges::for_each(program.constants, [&](const Value& each) { count(each.node().tensor); });
  std::ranges::for_each(program.operations, [&](const Operation& each) {
    std::ranges::for_each(each.constants, count);
  });
  std::size_t total = 0;
  std::ranges::for_each(sizes, [&](const auto& each) { total += each.second; });
  return total;
}

/// Simplified, differentiated if that is asked for, and with the registered pattern passes around
/// that.
inline Module rewritten(const Module& given, const BuildOptions& options) {
  const PatternSettings patterns = pattern_settings();
  const Sequential simplify{RemoveUnusedFunctions(), ToGraphNormalForm(), FoldConstant(),
                            EliminateCommonSubexpr(), DeadCodeElimination()};
  const auto apply_patterns = [&](const Module& module, bool is_before) {
    std::vector<Pass> passes;
    std::ranges::copy_if(patterns.passes, std::back_inserter(passes), [&](const PatternPass& each) {
      return each.options().requires_grad == is_before;
    });
    if (passes.empty()) {
      return module;
    }
    const Module changed = Sequential(passes)(module);
    return patterns.reoptimizes && !structural_equal(changed, module) ? simplify(changed) : changed;
  };
  const Module forward = apply_patterns(simplify(FlattenCustomOps()(given)), true);
  return apply_patterns(options.gradient ? simplify((*options.gradient)(forward)) : forward, false);
}

}  // namespace detail

WEFT_API Module optimize(const Module& module, const BuildOptions& options) {
  detail::register_passes();
  const auto given = PassContext::current().config<std::int64_t>("graph.argument_limit");
  const std::int64_t limit =
      std::min(given > 0 ? given : INT64_MAX, argument_limit(options.target));
  return detail::infer_types(detail::reachable_part(
      Sequential{SplitArgs(limit), FuseOps(limit)}(detail::rewritten(module, options))));
}

WEFT_API Executable build(const Module& module, const BuildOptions& options) {
  const auto built = std::make_shared<detail::Built>(optimize(module, options));
  detail::Program& program = built->program;
  BuildReport& report = built->report = detail::KernelBuilder(program, options).run();
  detail::plan_memory(program);
  report.constant_bytes = detail::constant_bytes(program);
  report.tensor_bytes = program.tensor_bytes;
  report.workspace_bytes = program.workspace_bytes;
  return Executable(built);
}

WEFT_API std::vector<tune::SearchTask> extract_tasks(const Module& module,
                                                     const BuildOptions& options) {
  detail::Program program = detail::assemble(optimize(module, options));
  std::multimap<double, tune::SearchTask, std::greater<>> tasks;
  for (const auto& users : detail::kernel_users(program)) {
    const tune::SearchTask task = detail::task_for(*users[0], options);
    tasks.emplace(task.flops() * static_cast<double>(users.size()), task);
  }
  return detail::mapped(tasks, [](const auto& entry) { return entry.second; });
}

WEFT_API detail::Built& Executable::built() const {
  if (!built_) {
    detail::throw_error({"the Executable is empty; assign it one from graph::build"});
  }
  return *built_;
}

WEFT_API const BuildReport& Executable::report() const& { return built().report; }

WEFT_API Value Executable::call(const std::vector<Value>& arguments) const {
  const std::vector<Value> all = built().interface.check(arguments);
  return detail::within_memory({"run the program"}, [&] {
    const std::shared_ptr<void> arena = built_->take_arena();
    const Value result = detail::Machine(built_->program, arena).run(all);
    built_->give_back(arena);
    return result;
  });
}

}  // namespace weft::graph
