// Plans for stencils on bytes, with clamped borders.
#pragma once

#include <cstdint>

#include <weft/plan.hpp>

#include "pixels/plans/images.hpp"

namespace contest::plans {

/// The kernel 1 4 6 4 1, where `tap(offset)` reads a neighbour.
constexpr auto binomial5(const auto& tap) {
  return tap(-2) + tap(2) + (tap(-1) + tap(1)) * 4 + tap(0) * 6;
}

inline constexpr auto blurred_down =
    compute("blurred_down", shape(height, width, 3), [](auto y, auto x, auto c) {
      return binomial5([&](int offset) {
        return cast<std::uint16_t>(rgb(clamp(y + offset, 0, height - 1), x, c));
      });
    });

inline constexpr auto blurred =
    compute("blurred", shape(height, width, 3), [](auto y, auto x, auto c) {
      const auto total = binomial5(
          [&](int offset) { return blurred_down(y, clamp(x + offset, 0, width - 1), c); });
      return cast<std::uint8_t>((total + 128) >> 8);
    });

/// The vertical pass comes first, so one row of scratch is enough and nothing is computed twice.
inline constexpr auto gaussian_plan = [](Schedule& s) {
  s.args(rgb, blurred);
  vectorize_channels(s[blurred]);
  s[blurred_down].compute_at(s[blurred], s[blurred].axis(0));
  vectorize_channels(s[blurred_down]);
};

/// The sum of the magnitudes of the two derivatives.
inline constexpr auto edges = compute("edges", shape(height, width), [](auto y, auto x) {
  const auto at = [&](int down, int across) {
    return cast<std::int16_t>(
        image(clamp(y + down, 0, height - 1), clamp(x + across, 0, width - 1)));
  };
  const auto column = [&](int across) {
    return at(-1, across) + at(0, across) * 2 + at(1, across);
  };
  const auto row = [&](int down) { return at(down, -1) + at(down, 0) * 2 + at(down, 1); };
  return abs(column(1) - column(-1)) + abs(row(1) - row(-1));
});

inline constexpr auto sobel_plan = [](Schedule& s) {
  s.args(image, edges);
  s[edges].vectorize(s[edges].axis(1));
};

}  // namespace contest::plans
