// Plans that change the size of an image.
#pragma once

#include <cstdint>

#include <weft/plan.hpp>

#include "pixels/plans/images.hpp"

namespace contest::plans {

inline constexpr auto new_height = dim("new_height");
inline constexpr auto new_width = dim("new_width");

/// Where the centre of pixel `i` of `to` lies among `from` pixels, to the nearest 1 / `one`.
constexpr auto source_position(const auto& i, const auto& from, const auto& to, int one) {
  return max(((2 * i + 1) * from * one + to) / (2 * to) - one / 2, 0);
}

// The horizontal pass has 8-bit weights, so that its results fit 16 bits. It reads two neighbouring
// pixels even at the right edge, so one gather fetches all six bytes.
inline constexpr auto left_column = compute("left_column", shape(new_width), [](auto x) {
  return cast<std::int32_t>(min(source_position(x, width, new_width, 256) / 256, width - 2));
});
inline constexpr auto right_weight = compute("right_weight", shape(new_width), [](auto x) {
  return cast<std::int32_t>(source_position(x, width, new_width, 256)) - left_column(x) * 256;
});

inline constexpr auto resized_across =
    compute("resized_across", shape(height, new_width, 3), [](auto y, auto x, auto c) {
      const auto column = clamp(cast<IndexType>(left_column(x)), 0, width - 2);
      const auto left = cast<std::int32_t>(rgb(y, column, c));
      const auto right = cast<std::int32_t>(rgb(y, column + 1, c));
      return cast<std::uint16_t>(left * 256 + (right - left) * clamp(right_weight(x), 0, 256));
    });

/// The vertical pass has 16-bit weights, and keeps the high half of each product.
inline constexpr auto resized =
    compute("resized", shape(new_height, new_width, 3), [](auto y, auto x, auto c) {
      const auto position = source_position(y, height, new_height, 65536);
      const auto tap = [&](int offset, const auto& weight) {
        const auto value = resized_across(clamp(position / 65536 + offset, 0, height - 1), x, c);
        return cast<std::uint16_t>(widening_mul(value, weight) >> 16);
      };
      const auto weight = cast<std::uint16_t>(position % 65536);
      return cast<std::uint8_t>((tap(0, 65535 - weight) + tap(1, weight) + 129) >> 8);
    });

/// Each strip of rows computes the rows of the horizontal pass that it needs.
inline constexpr auto resize_plan = [](Schedule& s) {
  s.args(rgb, resized);
  vectorize_channels(s[resized]);
  const auto [strip, row] = s[resized].split(s[resized].axis(0), 32);
  const auto [y, x, c] = s[resized_across].axes();
  s[resized_across].compute_at(s[resized], strip).vectorize(x).unroll(c);
};

// Two levels of a pyramid. The dims are those of the coarse one. The vertical pass comes first.
inline constexpr auto fine = placeholder<float>("fine", 2 * height, 2 * width);
inline constexpr auto coarse = placeholder<float>("coarse", height, width);

/// The kernel 1 3 3 1, where `tap(offset)` reads a neighbour.
constexpr auto binomial4(const auto& tap) { return tap(-1) + 3 * (tap(0) + tap(1)) + tap(2); }

inline constexpr auto halved_down =
    compute("halved_down", shape(height, 2 * width), [](auto y, auto x) {
      return binomial4(
          [&](int offset) { return fine(clamp(2 * y + offset, 0, 2 * height - 1), x); });
    });

inline constexpr auto halved = compute("halved", shape(height, width), [](auto y, auto x) {
  const auto total = binomial4(
      [&](int offset) { return halved_down(y, clamp(2 * x + offset, 0, 2 * width - 1)); });
  return total * (1.0F / 64);
});

inline constexpr auto pyramid_down_plan = [](Schedule& s) {
  s.args(fine, halved);
  const auto [y, x] = s[halved].axes();
  s[halved].vectorize(x);
  s[halved_down].compute_at(s[halved], y).vectorize(s[halved_down].axis(1));
};

/// The second nearest of `extent` coarse pixels to the fine pixel `i`. The nearest is `i / 2`.
constexpr auto second_nearest(const auto& i, const auto& extent) {
  return clamp(i / 2 - 1 + 2 * (i % 2), 0, extent - 1);
}

inline constexpr auto doubled_down =
    compute("doubled_down", shape(2 * height, width), [](auto y, auto x) {
      return 0.75F * coarse(y / 2, x) + 0.25F * coarse(second_nearest(y, height), x);
    });

inline constexpr auto doubled =
    compute("doubled", shape(2 * height, 2 * width), [](auto y, auto x) {
      return 0.75F * doubled_down(y, x / 2) + 0.25F * doubled_down(y, second_nearest(x, width));
    });

/// Even and odd pixels are computed apart, from contiguous loads, and interleaved as they are
/// stored.
inline constexpr auto pyramid_up_plan = [](Schedule& s) {
  s.args(coarse, doubled);
  const auto [y, x] = s[doubled].axes();
  const auto [pair, parity] = s[doubled].split(x, 2);
  s[doubled].vectorize(pair).unroll(parity);
  s[doubled_down].compute_at(s[doubled], y).vectorize(s[doubled_down].axis(1));
};

}  // namespace contest::plans
