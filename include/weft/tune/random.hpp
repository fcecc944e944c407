// The tuner's random number generator. The standard distributions differ between libraries, so it
// has its own, and a seed gives the same draws everywhere.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include <weft/support/hash.hpp>

namespace weft::detail::tuning {

class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(mix(seed, 0)) {}

  /// From 0 up to 1.
  double uniform() { return static_cast<double>(mix(mix(seed_, ++draws_), 1) >> 11U) * 0x1p-53; }

  bool bernoulli(double probability) { return uniform() < probability; }
  std::size_t uniform_index(std::size_t count) {
    return static_cast<std::size_t>(uniform() * static_cast<double>(count));
  }

  /// An index, with probability in proportion to its weight; or a uniform one, if all weights are
  /// 0.
  std::size_t weighted_index(const std::vector<double>& weights) {
    double left = uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      left -= weights[i];
      if (left < 0) {
        return i;
      }
    }
    return uniform_index(weights.size());
  }

 private:
  Hash seed_;
  std::uint64_t draws_ = 0;
};

}  // namespace weft::detail::tuning
