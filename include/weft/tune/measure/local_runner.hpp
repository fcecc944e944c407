// Builds and measures candidates on this machine, in child processes.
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
#include <weft/tune/measure/bench.hpp>
#include <weft/tune/measure/yardstick.hpp>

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

  /// A process that has started CUDA cannot hand it on, so only children may.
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

  /// Whether the check cannot see much, as where a logarithm is given the negative numbers of the
  /// default inputs.
  bool expects_nan() {
    compute_expected();
    return std::ranges::any_of(data_, &TrialData::expects_nan);
  }

  void forget_builds() { builds_.clear(); }

  /// One candidate, or finalists in turns.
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
                      : run_in_child([&] { return time_in_turns(built, rounds); }, time_limit);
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
    const RuntimeKernel plain = yardstick_for(task_.definition(), elements, options);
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

  /// A line for each: the bits of its time, or 0 and its mistake.
  std::string time_in_turns(const std::vector<const Build*>& built, int rounds) {
#ifdef _OPENMP
    omp_set_num_threads(task_.options().threads);
#endif
    std::vector<std::list<Contender>> contenders(built.size());
    std::vector<std::string> mistakes(built.size());
    for (std::size_t i = 0; i < built.size(); ++i) {
      const tune::BuiltKernel kernel = kernel_of(built[i]->module);
      for (TrialData& data : data_) {
        // Finalists have been checked alone, and an `inout` no longer has its first values.
        Contender& contender =
            contenders[i].emplace_back(kernel, built[i]->candidate, data, target_.is_gpu());
        const std::string mistake = contender.check(options_.agrees);
        mistakes[i] = mistakes[i].empty() && built.size() == 1 ? mistake : mistakes[i];
      }
    }
    for (int round = 0; round < rounds; ++round) {
      for (std::size_t i = 0; i < built.size(); ++i) {
        for (Contender& contender : contenders[i]) {
          contender.run_for(mistakes[i].empty()
                                ? options_.min_repeat_seconds / static_cast<double>(data_.size())
                                : 0);
        }
      }
    }
    std::string lines;
    for (std::size_t i = 0; i < built.size(); ++i) {
      double seconds = 0;
      for (std::size_t sample = 0; Contender & contender : contenders[i]) {
        seconds += task_.options().samples[sample++].weight * contender.seconds();
      }
      lines += join({mistakes[i].empty() ? to_bits(seconds) : 0, " ", mistakes[i], "\n"});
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
    std::string mistake;
    std::getline((lines >> bits).ignore(), mistake);
    return {mistake.empty() ? tune::Status::valid : tune::Status::wrong_answer,
            from_bits<double>(bits), mistake};
  }

  const tune::SearchTask& task_;
  const tune::SearchOptions& options_;
  const Target& target_;
  std::list<TrialData> data_;
  std::list<Build> builds_;
  bool has_expected_ = false;
};

}  // namespace weft::detail::tuning
