// Compiles the kernels of a program. Each distinct kernel becomes a tuning task, and takes its
// schedule from the tuning log or else from `auto_schedule`. Its constants are packed once, here,
// into the layouts that the schedule wants.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <map>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <weft/graph/run/build.hpp>
#include <weft/graph/run/program.hpp>
#include <weft/graph/run/samples.hpp>
#include <weft/runtime/cuda/kernel.hpp>
#include <weft/runtime/interpret/interpret.hpp>
#include <weft/tune/freeze.hpp>
#include <weft/tune/log.hpp>
#include <weft/tune/precomputed.hpp>

namespace weft::graph::detail {

inline constexpr Device cuda_device{
    [](std::size_t bytes) { return weft::detail::allocate_in_stream(bytes, {}); },
    [](void* to, const void* from, std::size_t bytes) {
      weft::detail::copy_with_device(to, from, bytes, {});
    }};

inline tune::SearchTask task_for(const Operation& operation, const BuildOptions& options) {
  const auto definition = [function = operation.function, inputs = operation.inputs](Schedule& s) {
    return define_kernel(s, function, inputs);
  };
  tune::TaskOptions task{.target = options.target,
                         .threads = options.threads,
                         .samples = {{}},
                         .layout_rewriting = tune::LayoutRewriting::beforehand};
  if (!operation.is_static()) {
    task.samples[0].dims = SampleExtents(operation, options.target, options.sample_extents).run();
  }
  for (std::size_t i = 0; i < operation.constants.size(); ++i) {
    if (operation.constants[i]) {
      task.constants.push_back(input_name(i));
    }
  }
  return tune::SearchTask(definition, task);
}

/// The operations that need kernels, grouped by the kernel that they can share.
inline std::vector<std::vector<Operation*>> kernel_users(Program& program) {
  std::vector<std::vector<Operation*>> all;
  std::map<std::pair<std::string, std::vector<bool>>, std::size_t> places;
  for (Operation& each : program.operations) {
    if (each.needs_kernel()) {
      const auto is_constant =
          mapped(each.constants, [](const auto& constant) { return constant.has_value(); });
      const std::size_t place =
          places.try_emplace({each.key(), is_constant}, all.size()).first->second;
      all.resize(places.size());
      all[place].push_back(&each);
    }
  }
  return all;
}

class KernelBuilder {
 public:
  KernelBuilder(Program& program, const BuildOptions& options)
      : program_(program),
        options_(options),
        log_(options.tuning_log.empty() ? tune::Log{} : tune::load_log(options.tuning_log)) {}

  BuildReport run() {
    program_.device = options_.target.is_gpu() ? &cuda_device : nullptr;
    std::vector<std::function<void()>> jobs;
    for (const std::vector<Operation*>& users : kernel_users(program_)) {
      jobs.push_back(at_place(users[0]->span, [&] { return prepare(users); }));
      ++report_.kernels;
      report_.kernel_calls += static_cast<int>(users.size());
    }
    run_all(jobs);
    return report_;
  }

 private:
  /// A packed constant, and the plan that makes it.
  struct Packing {
    std::size_t input;
    Type type;
    weft::Module module;
  };

  tune::Candidate schedule_for(const tune::SearchTask& task) {
    const auto serves = [&](const tune::Record& record) {
      return record.workload == task.key() &&
             weft::detail::shares_schedules(record.target, options_.target) &&
             record.measurement.status == tune::Status::valid;
    };
    if (std::ranges::none_of(log_.records, serves)) {
      return task.automatic();
    }
    ++report_.tuned_kernels;
    return tune::best_record(task, log_).candidate;
  }

  /// Lowers on this thread, under its `PassContext`. Returns a job that compiles, on any thread.
  std::function<void()> prepare(const std::vector<Operation*>& users) {
    const Operation& first = *users[0];
    const tune::SearchTask task = task_for(first, options_);
    const tune::Candidate candidate = schedule_for(task);
    std::vector<Packing> packings;
    for (const auto& [source, layout] : weft::detail::tuning::precomputed_inputs(candidate)) {
      std::size_t input = 0;
      while (input_name(input) != source) {
        ++input;
      }
      const Type& given = first.inputs[input];
      const auto extent_of = [&](const LayoutPart& part) {
        return Extent(weft::detail::tuning::extent_in_layout(part, extents_of(given)));
      };
      packings.push_back({input, tensor_type(given.element_type(), mapped(layout, extent_of)),
                          lower(tune::preparation(task, candidate, source))});
    }
    return [this, users, packings, module = lower(task.plan(candidate), options_.target)] {
      at_place(users[0]->span, [&] {
        std::ranges::for_each(packings, [&](const Packing& each) { pack(users, each); });
        attach(users, module);
      });
    };
  }

  RuntimeKernel compile(const weft::Module& module) const {
    return options_.builder ? options_.builder(module) : jit(module, options_.jit);
  }

  void pack(const std::vector<Operation*>& users, const Packing& packing) const {
    // The interpreter is done with a small one before a compiler would be.
    const bool is_small = bytes_of(packing.type) <= std::size_t{256} << 10U;
    const RuntimeKernel kernel =
        (is_small ? interpret(packing.module) : compile(packing.module)).with(serial);
    std::map<const Storage*, std::vector<Tensor>> packed;
    for (Operation* user : users) {
      if (std::optional<Tensor>& constant = user->constants[packing.input]) {
        std::vector<Tensor>& both = packed[constant->storage().get()];
        if (both.empty()) {
          both = {*constant, allocate(packing.type)};
          kernel.call(host_views(both));
        }
        constant = both[1];
      }
    }
  }

  void attach(const std::vector<Operation*>& users, const weft::Module& module) {
    if (options_.target.is_gpu()) {
      attach(users, gpu::jit(module, options_.jit), [](const DynamicView& view) {
        return gpu::AnyArgument(gpu::View<DynamicView>{view});
      });
    } else {
      attach(users, compile(module), [](const DynamicView& view) { return AnyArgument(view); });
    }
  }

  template <class Kernel, std::invocable<const DynamicView&> Pass>
  void attach(const std::vector<Operation*>& users, const Kernel& kernel, const Pass& pass) {
    for (Operation* user : users) {
      user->run = [kernel, pass, device = program_.device](const std::vector<Tensor>& tensors,
                                                           const Workspace& memory) {
        const auto views =
            mapped(tensors, [&](const Tensor& each) { return pass(view_of(each, device)); });
        (memory.data != nullptr ? kernel.with(memory) : kernel).call(views);
      };
    }
    if (const Operation& first = *users[0]; first.is_static()) {
      std::vector<Type> types = first.inputs;
      for (std::size_t i = 0; const std::optional<Tensor>& constant : first.constants) {
        if (constant) {
          types[i] = constant->type();
        }
        ++i;
      }
      types.insert(types.end(), first.outputs.begin(), first.outputs.end());
      const std::size_t bytes = kernel.workspace_bytes(mapped(types, [&](const Type& type) {
        return pass(weft::view(type.element_type(), static_cast<void*>(nullptr), extents_of(type)));
      }));
      const std::scoped_lock lock(mutex_);
      program_.workspace_bytes = std::max(program_.workspace_bytes, bytes);
    }
  }

  /// Runs the jobs on all cores. For a GPU they stay on this thread, which has the CUDA context.
  void run_all(const std::vector<std::function<void()>>& jobs) const {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t at = next++; at < jobs.size(); at = next++) {
        try {
          jobs[at]();
        } catch (...) {
          next = jobs.size();
          throw;
        }
      }
    };
    const std::size_t threads = options_.target.is_gpu() ? 1 : std::thread::hardware_concurrency();
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < std::min(threads, jobs.size())) {
      helpers.push_back(std::async(std::launch::async, work));
    }
    work();
    std::ranges::for_each(helpers, &std::future<void>::get);
  }

  Program& program_;
  const BuildOptions& options_;
  tune::Log log_;
  BuildReport report_;
  std::mutex mutex_;
};

}  // namespace weft::graph::detail
