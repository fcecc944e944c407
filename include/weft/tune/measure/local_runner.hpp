// The default runner: builds and measures candidates on this machine.
//
// A round's candidates are compiled in parallel, which fills the JIT's cache. Then each is loaded
// in a child process of its own, checked against the reference outputs, and timed while nothing
// else runs. Finalists share one child and are timed in interleaved rounds, so that drift in the
// machine's speed affects them alike.
#pragma once

#include <algorithm>
#include <cstring>
#include <fstream>
#include <list>
#include <sstream>
#include <string>
#include <vector>

#include <weft/platform/machine.hpp>
#include <weft/runtime/cuda/driver.hpp>
#include <weft/runtime/cuda/kernel.hpp>
#include <weft/runtime/interpret/interpret.hpp>
#include <weft/runtime/jit/system_compiler.hpp>
#include <weft/tune/measure/reference_kernel.hpp>
#include <weft/tune/measure/timed_kernel.hpp>

namespace weft::detail::tuning {

inline std::string processor_name() {
  std::ifstream cpuinfo = platform::open_cpuinfo();
  std::string name;
  for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
    const std::string key = line.substr(0, line.find_first_of("\t:"));
    const std::string value = line.substr(std::min(line.find(": "), line.size() - 2) + 2);
    name += key == "model name" ? value : "";
    name.insert(0, key == "model" || key == "CPU part" ? "model " + value + " " : "");
  }
  return name.empty() ? "unknown" : name;
}

class LocalRunner {
 public:
  LocalRunner(const tune::SearchTask& task, const tune::SearchOptions& options)
      : task_(task), options_(options), target_(task.options().target) {
    if (!target_.is_gpu() && !options.builder) {
      SystemCompiler(options.jit.compiler).identity();  // The children inherit the answer.
    }
    for (const tune::Sample& sample : task.options().samples) {
      data_.emplace_back(task, sample);
    }
  }

  /// The name of the processor or the GPU. CUDA does not work in a child that was forked after it
  /// was initialised, so only children may initialise it.
  std::string machine() const {
    if (!target_.is_gpu()) {
      return processor_name();
    }
    const ChildResult result = run_in_child([] { return nvidia::Driver::current().device_name(); },
                                            options_.build_time_limit);
    if (result.ending != ChildResult::Ending::returned) {
      throw_error({"the tuner's child process cannot use the GPU: ", result.text,
                   "; tune before this process first uses CUDA"});
    }
    return result.text;
  }

  /// Builds all at once, so that nothing but a kernel runs while that is timed.
  void build(const std::vector<tune::Candidate>& candidates) {
    std::vector<ChildWork> works;
    std::vector<Build*> pending;
    for (const tune::Candidate& candidate : candidates) {
      if (find(candidate) != nullptr) {
        continue;
      }
      Build& build = builds_.emplace_back(Build{candidate});
      try {
        build.module = lower(task_.plan(candidate), target_);
        pending.push_back(&build);
        works.emplace_back([&] {
          return kernel_of(build.module) ? "" : throw Error("the builder gave no kernel");
        });
      } catch (const Error& error) {
        build.failure = error.what();
      }
    }
    const auto cores =
        static_cast<std::size_t>(greater(hardware_threads() / options_.team.size, 1));
    const std::vector<ChildResult> results =
        run_in_children(works, options_.build_time_limit, cores);
    for (std::size_t i = 0; i < results.size(); ++i) {
      pending[i]->failure = results[i].ending == ChildResult::Ending::returned
                                ? ""
                                : "the build failed: " + results[i].text;
    }
  }

  /// Whether the expected outputs have NaNs, which could hide a wrong answer. They do where a
  /// logarithm gets the negative numbers of the default inputs, for example.
  bool expects_nan() {
    compute_expected();
    return std::ranges::any_of(data_, &TrialData::expects_nan);
  }

  void forget_builds() { builds_.clear(); }

  /// Measures one candidate, or several finalists in interleaved rounds.
  std::vector<tune::Measurement> measure(const std::vector<tune::Candidate>& candidates) {
    build(candidates);
    compute_expected();
    std::vector<const Build*> built;
    for (const tune::Candidate& candidate : candidates) {
      if (find(candidate)->failure.empty()) {
        built.push_back(find(candidate));
      }
    }
    const int rounds = candidates.size() > 1 ? final_rounds : 1;
    const double time_limit = (options_.run_time_limit + options_.min_repeat_seconds) * rounds *
                              static_cast<double>(built.size());
    const ChildResult result =
        built.empty() ? ChildResult{}
                      : run_in_child([&] { return time_interleaved(built, rounds); }, time_limit);
    std::istringstream lines(result.text);
    std::vector<tune::Measurement> measurements;
    for (const tune::Candidate& candidate : candidates) {
      const std::string& failure = find(candidate)->failure;
      measurements.push_back(failure.empty()
                                 ? next_measurement(result, lines)
                                 : tune::Measurement{tune::Status::build_failed, 0, failure});
    }
    return measurements;
  }

 private:
  static constexpr int final_rounds = 8;

  struct Build {
    tune::Candidate candidate;
    Module module{};
    std::string failure{};
  };

  const Build* find(const tune::Candidate& candidate) const {
    const auto found = std::ranges::find(builds_, candidate, &Build::candidate);
    return found == builds_.end() ? nullptr : &*found;
  }

  tune::BuiltKernel kernel_of(const Module& module) const {
    if (options_.builder) {
      return options_.builder(module);
    }
    if (!target_.is_gpu()) {
      return std::bind_front(&RuntimeKernel::call, jit(module, options_.jit));
    }
    return [kernel = gpu::jit(module, options_.jit)](const std::vector<AnyArgument>& arguments) {
      std::vector<gpu::AnyArgument> on_device;
      for (const AnyArgument& argument : arguments) {
        const Argument view = argument.passed().view;
        const auto listed = [&](const std::int64_t* first) {
          return std::vector(first, first + view.rank);
        };
        on_device.push_back(view.is_view ? gpu::AnyArgument(gpu::View<DynamicView>{
                                               {view.type, view.data, true, listed(view.extents),
                                                listed(view.strides)}})
                                         : gpu::AnyArgument(argument));
      }
      kernel.call(on_device);
    };
  }

  void compute_expected() {
    if (std::exchange(has_expected_, true)) {
      return;
    }
    const ChildResult result =
        run_in_child([&] { return expected_bytes(); }, std::numeric_limits<double>::max());
    if (result.ending != ChildResult::Ending::returned) {
      throw_error({"the task's definition cannot be run on its samples: ", result.text});
    }
    std::string_view rest = result.text;
    for_each_result([&](TrialArgument& argument, const HostTensor& tensor) {
      const std::span<std::byte> bytes = argument.expected.emplace(tensor).bytes();
      std::memcpy(bytes.data(), rest.data(), bytes.size());
      rest.remove_prefix(bytes.size());
    });
  }

  template <std::invocable<TrialArgument&, HostTensor&> Visit>
  void for_each_result(const Visit& visit) {
    for (TrialData& data : data_) {
      for (TrialArgument& argument : data.arguments) {
        if (is_written(argument.kind) && argument.tensor) {
          visit(argument, *argument.tensor);
        }
      }
    }
  }

  std::string expected_bytes() {
    double elements = task_.flops();
    for_each_result([&](TrialArgument& /*argument*/, HostTensor& tensor) {
      elements += static_cast<double>(tensor.bytes().size());
    });
    const JitOptions options = target_.is_gpu()
                                   ? JitOptions{.cache_directory = options_.jit.cache_directory}
                                   : options_.jit;
    const RuntimeKernel plain = reference_kernel_for(task_.definition(), elements, options);
    for (TrialData& data : data_) {
      std::vector<AnyArgument> arguments;
      arguments.reserve(data.arguments.size());
      for (TrialArgument& each : data.arguments) {
        arguments.push_back(each.tensor
                                ? AnyArgument(each.tensor->view_at(each.tensor->bytes().data()))
                                : each.number);
      }
      plain.call(arguments);
    }
    std::string bytes;
    for_each_result([&](TrialArgument& /*argument*/, HostTensor& tensor) {
      bytes.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
    });
    return bytes;
  }

  /// Returns a line for each candidate: the bits of its time, or 0 and what was wrong with its
  /// outputs.
  std::string time_interleaved(const std::vector<const Build*>& built, int rounds) {
#ifdef _OPENMP
    omp_set_num_threads(task_.options().threads);
#endif
    std::vector<std::list<TimedKernel>> timed_kernels(built.size());
    std::vector<std::string> mismatches(built.size());
    for (std::size_t i = 0; i < built.size(); ++i) {
      const tune::BuiltKernel kernel = kernel_of(built[i]->module);
      for (TrialData& data : data_) {
        // Finalists have been checked alone, and an `inout` no longer has its first values.
        TimedKernel& timed =
            timed_kernels[i].emplace_back(kernel, built[i]->candidate, data, target_.is_gpu());
        const std::string mismatch = timed.check(options_.agrees);
        if (mismatches[i].empty() && built.size() == 1) {
          mismatches[i] = mismatch;
        }
      }
    }
    for (int round = 0; round < rounds; ++round) {
      for (std::size_t i = 0; i < built.size(); ++i) {
        for (TimedKernel& timed : timed_kernels[i]) {
          timed.run_for(mismatches[i].empty()
                            ? options_.min_repeat_seconds / static_cast<double>(data_.size())
                            : 0);
        }
      }
    }
    std::string lines;
    for (std::size_t i = 0; i < built.size(); ++i) {
      double seconds = 0;
      for (std::size_t sample = 0; TimedKernel & timed : timed_kernels[i]) {
        seconds += task_.options().samples[sample++].weight * timed.seconds();
      }
      lines += join({mismatches[i].empty() ? to_bits(seconds) : 0, " ", mismatches[i], "\n"});
    }
    return lines;
  }

  static tune::Measurement next_measurement(const ChildResult& result, std::istream& lines) {
    if (result.ending != ChildResult::Ending::returned) {
      return {result.ending == ChildResult::Ending::timed_out ? tune::Status::timed_out
                                                              : tune::Status::crashed,
              0, result.text};
    }
    std::int64_t bits = 0;
    std::string mismatch;
    std::getline((lines >> bits).ignore(), mismatch);
    return {mismatch.empty() ? tune::Status::valid : tune::Status::wrong_answer,
            from_bits<double>(bits), mismatch};
  }

  const tune::SearchTask& task_;
  const tune::SearchOptions& options_;
  const Target& target_;
  std::list<TrialData> data_;
  std::list<Build> builds_;
  bool has_expected_ = false;
};

}  // namespace weft::detail::tuning
