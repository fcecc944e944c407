// Random weights for the example networks, and an error measure for their results.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include <weft/graph.hpp>

namespace networks {

class RandomWeights {
 public:
  /// Returns a tensor whose elements are uniformly distributed within `spread` of `centre`.
  weft::graph::Tensor operator()(const std::vector<std::int64_t>& extents, float spread,
                                 float centre = 0) {
    std::int64_t size = 1;
    for (const std::int64_t extent : extents) {
      size *= extent;
    }
    std::vector<float> elements(static_cast<std::size_t>(size));
    std::uniform_real_distribution<float> uniform(centre - spread, centre + spread);
    std::ranges::generate(elements, [&] { return uniform(engine_); });
    return {elements, extents};
  }

  /// Returns weights that preserve the variance of the input, for a layer with a fan-in of `terms`.
  weft::graph::Tensor for_sums(const std::vector<std::int64_t>& extents, std::int64_t terms) {
    return (*this)(extents, std::sqrt(3.0F / static_cast<float>(terms)));
  }

 private:
  std::minstd_rand engine_{1};
};

/// Returns the largest absolute error divided by the largest expected magnitude, or NaN if any
/// error is NaN.
inline double relative_error(std::span<const float> got, const std::vector<double>& expected) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double difference = std::abs(got[i] - expected[i]);
    error = difference > error || std::isnan(difference) ? difference : error;
    size = std::max(size, std::abs(expected[i]));
  }
  return error / size;
}

}  // namespace networks
