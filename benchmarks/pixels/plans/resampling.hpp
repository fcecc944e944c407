// Plans that change the size of an image. Each does its vertical pass first, a row at a time.
#pragma once

#include <cstdint>

#include <weft/plan.hpp>

#include "pixels/plans/images.hpp"

namespace contest::plans {

inline constexpr auto new_height = dim("new_height");
inline constexpr auto new_width = dim("new_width");

/// Where the centre of pixel `i` of `to` lies among `from` pixels, in units of 1 / `one`.
constexpr auto source_position(const auto& i, const auto& from, const auto& to, int one) {
  const auto twice_centre = (cast<std::int64_t>(i) * 2 + 1) * cast<std::int64_t>(from);
  return cast<std::int32_t>(max(twice_centre * (one / 2) / cast<std::int64_t>(to) - one / 2, 0));
}

// Vertical weights have 8 bits, so that the first pass fits 16. Horizontal ones have 11.
inline constexpr auto row_position = compute("row_position", shape(new_height), [](auto y) {
  return source_position(y, height, new_height, 256);
});
inline constexpr auto column_position = compute("column_position", shape(new_width), [](auto x) {
  return source_position(x, width, new_width, 2048);
});
inline constexpr auto left_column =
    compute("left_column", shape(new_width), [](auto x) { return column_position(x) >> 11; });

/// Two 16-bit values in the form that `dot_pairs` takes. Neither may be negative.
constexpr auto pair_of(const auto& low, const auto& high) {
  return cast<std::int32_t>(low) | (cast<std::int32_t>(high) << 16);
}

inline constexpr auto weight_pairs = compute("weight_pairs", shape(new_width), [](auto x) {
  const auto right = column_position(x) & 2047;
  return pair_of(2048 - right, right);
});

inline constexpr auto resized_down =
    compute("resized_down", shape(new_height, width, 3), [](auto y, auto x, auto c) {
      const auto tap = [&](int offset) {
        const auto row = cast<IndexType>(row_position(y) >> 8) + offset;
        return cast<std::uint16_t>(rgb(clamp(row, 0, height - 1), x, c));
      };
      const auto weight = cast<std::uint16_t>(row_position(y) & 255);
      return tap(0) * (256 - weight) + tap(1) * weight;
    });

/// Each value beside its right neighbour, so that one gather fetches both taps. `dot_pairs` is
/// signed, and flipping the top bit subtracts 2¹⁵.
inline constexpr auto tap_pairs =
    compute("tap_pairs", shape(new_height, width, 3), [](auto y, auto x, auto c) {
      return pair_of(resized_down(y, x, c) ^ 0x8000,
                     resized_down(y, min(x + 1, width - 1), c) ^ 0x8000);
    });

inline constexpr auto resized =
    compute("resized", shape(new_height, new_width, 3), [](auto y, auto x, auto c) {
      const auto column = clamp(cast<IndexType>(left_column(x)), 0, width - 1);
      const auto total = dot_pairs(tap_pairs(y, column, c), weight_pairs(x)) + 0x8000 * 2048;
      return cast<std::uint8_t>((total + (1 << 18)) >> 19);
    });

inline constexpr auto resize_plan = [](Schedule& s) {
  s.args(rgb, resized);
  const auto [y, x, c] = s[resized].axes();
  s[resized].vectorize(x).unroll(c);
  vectorize_channels(s[tap_pairs].compute_at(s[resized], y));
  vectorize_channels(s[resized_down].compute_at(s[resized], y));
};

// Two levels of a pyramid. The dims are those of the coarse one.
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
