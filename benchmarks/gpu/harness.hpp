// Random arguments on a GPU, and the timing of kernels there.
#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "gpu/workloads.hpp"

namespace gpu_benchmarks {

using Work = std::function<void()>;

inline std::int64_t elements_in(const Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies{});
}

/// A tensor of floats of any size, on the device.
class DeviceTensor {
 public:
  /// The values are uniform in [-1, 1). A GPU multiplies zeros and whole numbers faster than these.
  DeviceTensor(DataType type, Extents extents, unsigned seed)
      : type_(type),
        extents_(std::move(extents)),
        bytes_(elements_in(extents_) * element_size(type)) {
    with_element([&]<class T>(T /*tag*/) {
      std::minstd_rand random(seed + 1);
      std::uniform_real_distribution<float> uniform(-1, 1);
      std::vector<T> values(elements_in(extents_));
      std::ranges::generate(values, [&] { return T(uniform(random)); });
      bytes_.copy_from(std::span(reinterpret_cast<const std::uint8_t*>(values.data()), bytes()));
    });
  }

  void* data() { return bytes_.device_data(); }
  std::size_t bytes() const { return static_cast<std::size_t>(bytes_.size()); }
  gpu::AnyArgument view() {
    List<std::int64_t> extents;
    std::ranges::copy(extents_, std::back_inserter(extents));
    return gpu::view(type_, data(), extents);
  }

  /// ‖this − other‖ / ‖other‖
  double distance_from(const DeviceTensor& other) const {
    double errors = 0;
    double squares = 0;
    with_element([&]<class T>(T /*tag*/) {
      const std::vector<T> ours = on_host<T>();
      const std::vector<T> theirs = other.on_host<T>();
      for (std::size_t i = 0; i < ours.size(); ++i) {
        const double expected = static_cast<float>(theirs[i]);
        const double error = static_cast<float>(ours[i]) - expected;
        errors += error * error;
        squares += expected * expected;
      }
    });
    return std::sqrt(errors / squares);
  }

 private:
  template <std::invocable<float> Action>
  void with_element(const Action& action) const {
    if (type_ == DataType::float16) {
      action(float16{});
    } else if (type_ == DataType::bfloat16) {
      action(bfloat16{});
    } else {
      action(float{});
    }
  }

  template <class T>
  std::vector<T> on_host() const {
    std::vector<T> values(elements_in(extents_));
    bytes_.copy_to(std::span(reinterpret_cast<std::uint8_t*>(values.data()), bytes()));
    return values;
  }

  DataType type_;
  Extents extents_;
  gpu::Array<std::uint8_t> bytes_;
};

/// The calls are queued one after another, so the host's part of each is hidden.
inline double seconds_for(const Work& work) {
  constexpr int calls = 20;
  gpu::synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) {
    work();
  }
  gpu::synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

/// The median time of each, over rounds in which they take turns.
inline std::vector<double> race(const std::vector<Work>& works) {
  constexpr int rounds = 9;
  std::vector<std::vector<double>> times(works.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < works.size(); ++i) {
      times[i].push_back(seconds_for(works[i]));
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : times) {
    std::ranges::sort(each);
    medians.push_back(each[rounds / 2]);
  }
  return medians;
}

}  // namespace gpu_benchmarks
