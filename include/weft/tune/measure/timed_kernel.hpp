// Checks one built candidate's outputs, and times it. All of this runs in a child process, so a
// candidate that crashes or hangs cannot stop the search.
#pragma once

#include <algorithm>
#include <list>
#include <string>
#include <vector>

#include <weft/runtime/cuda/device.hpp>
#include <weft/tune/measure/child.hpp>
#include <weft/tune/measure/trial_data.hpp>
#include <weft/tune/precomputed.hpp>
#include <weft/tune/search.hpp>

namespace weft::detail::tuning {

/// One kernel, with the arguments of one sample where it can reach them.
class TimedKernel {
 public:
  /// It uses the tensors of `data` in place, except for the inputs that the candidate takes in
  /// another layout, which it copies.
  TimedKernel(tune::BuiltKernel kernel, const tune::Candidate& candidate, TrialData& data,
              bool is_on_gpu)
      : kernel_(std::move(kernel)), data_(data), is_on_gpu_(is_on_gpu) {
    for (TrialArgument& argument : data.arguments) {
      HostTensor* tensor = argument.tensor ? &*argument.tensor : nullptr;
      for (const PrecomputedInput& input : precomputed_inputs(candidate)) {
        if (input.source == argument.name && tensor != nullptr) {
          tensor = &copies_.emplace_back(in_layout(*tensor, input.layout));
        }
      }
      tensors_.push_back(tensor);
      on_device_.emplace_back(tensor != nullptr && is_on_gpu ? std::ssize(tensor->bytes()) : 0);
      if (tensor == nullptr) {
        arguments_.push_back(argument.number);
        continue;
      }
      auto* const device_data = reinterpret_cast<std::byte*>(on_device_.back().device_data());
      arguments_.emplace_back(tensor->view_at(is_on_gpu ? device_data : tensor->bytes().data()));
    }
  }

  /// Runs it once, and describes the first wrong element of its outputs. Empty if there is none.
  std::string check(const tune::Agreement& agrees) {
    data_.poison_outputs();
    for_device_copies([](gpu::Array<std::uint8_t>& array, std::span<std::uint8_t> host) {
      array.copy_from(host);
    });
    seconds_for(1);
    for_device_copies(
        [](gpu::Array<std::uint8_t>& array, std::span<std::uint8_t> host) { array.copy_to(host); });
    return data_.first_mismatch(agrees);
  }

  /// Collects timings for this many seconds, and at least one. Each is of a batch of calls that is
  /// long enough for the clock.
  void run_for(double seconds) {
    constexpr double shortest_sample = 2e-4;
    const double start = seconds_now();
    do {
      const double time = seconds_for(calls_);
      if (time >= shortest_sample) {
        samples_.push_back(time / static_cast<double>(calls_));
      } else {
        calls_ *= 2;
      }
    } while (samples_.empty() || seconds_now() - start < seconds);
  }

  /// The tenth percentile of the timings, since noise only ever slows a run.
  double seconds() {
    std::ranges::sort(samples_);
    return samples_[samples_.size() / 10];
  }

 private:
  template <std::invocable<gpu::Array<std::uint8_t>&, std::span<std::uint8_t>> Copy>
  void for_device_copies(const Copy& copy) {
    for (std::size_t i = 0; i < tensors_.size() && is_on_gpu_; ++i) {
      if (tensors_[i] != nullptr) {
        copy(on_device_[i], {reinterpret_cast<std::uint8_t*>(tensors_[i]->bytes().data()),
                             tensors_[i]->bytes().size()});
      }
    }
  }

  double seconds_for(std::int64_t calls) const {
    const double start = seconds_now();
    for (std::int64_t i = 0; i < calls; ++i) {
      kernel_(arguments_);
    }
    if (is_on_gpu_) {
      gpu::synchronize();
    }
    return seconds_now() - start;
  }

  tune::BuiltKernel kernel_;
  TrialData& data_;
  bool is_on_gpu_;
  std::list<HostTensor> copies_;
  std::vector<HostTensor*> tensors_;  ///< Null for a number
  std::vector<gpu::Array<std::uint8_t>> on_device_;
  std::vector<AnyArgument> arguments_;
  std::int64_t calls_ = 1;
  std::vector<double> samples_;
};

}  // namespace weft::detail::tuning
