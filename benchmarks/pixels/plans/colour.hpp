// Plans that compute each pixel from the pixel at the same place.
#pragma once

#include <cstdint>

#include <weft/plan.hpp>

#include "pixels/plans/images.hpp"

namespace contest::plans {

/// The luma of BT.601, with weights in 256ths.
inline constexpr auto grey = compute("grey", shape(height, width), [](auto y, auto x) {
  const auto channel = [&](int c) { return cast<std::int32_t>(rgb(y, x, c)); };
  return cast<std::uint8_t>((channel(0) * 77 + channel(1) * 150 + channel(2) * 29 + 128) >> 8);
});

/// Dense images are one run, with no ends of rows.
inline constexpr auto grey_plan = [](Schedule& s) {
  s.args(rgb, grey);
  s[grey].vectorize(s[grey].fuse(s[grey].axis(0), s[grey].axis(1)));
};

inline constexpr auto planar =
    compute("planar", shape(3, height, width),
            [](auto c, auto y, auto x) { return cast<float>(rgb(y, x, c)) * (1.0F / 255); });

/// The channels are unrolled inside the vector loop, so that they share their loads.
inline constexpr auto planar_plan = [](Schedule& s) {
  s.args(rgb, planar);
  const auto [c, y, x] = s[planar].axes();
  s[planar].reorder(y, x, c).vectorize(x).unroll(c);
};

// NV12 has one pair of chroma samples for each 2×2 pixels, and the dims count those pairs.
inline constexpr auto luma = placeholder<std::uint8_t>("luma", 2 * height, 2 * width);
inline constexpr auto chroma = placeholder<std::uint8_t>("chroma", height, width, 2);

/// BT.601 with a limited range, and weights in 256ths.
inline constexpr auto decoded =
    compute("decoded", shape(2 * height, 2 * width, 3), [](auto y, auto x, auto c) {
      const auto base = (cast<std::int32_t>(luma(y, x)) - 16) * 298 + 128;
      const auto u = cast<std::int32_t>(chroma(y / 2, x / 2, 0)) - 128;
      const auto v = cast<std::int32_t>(chroma(y / 2, x / 2, 1)) - 128;
      const auto red = base + 409 * v;
      const auto green = base - 100 * u - 208 * v;
      const auto blue = base + 516 * u;
      const auto level = select(c == 0, red, select(c == 1, green, blue)) >> 8;
      return cast<std::uint8_t>(clamp(level, 0, 255));
    });

inline constexpr auto nv12_plan = [](Schedule& s) {
  s.args(luma, chroma, decoded);
  s[decoded].vectorize(s[decoded].axis(1)).unroll(s[decoded].axis(2));
};

inline constexpr auto front = placeholder<std::uint8_t>("front", height, width, 4);
inline constexpr auto back = placeholder<std::uint8_t>("back", height, width, 4);

/// Mixes all four channels by the alpha of the front image, and rounds to nearest.
inline constexpr auto blended =
    compute("blended", shape(height, width, 4), [](auto y, auto x, auto c) {
      const auto alpha = cast<std::int32_t>(front(y, x, 3));
      const auto mixed = cast<std::int32_t>(front(y, x, c)) * alpha +
                         cast<std::int32_t>(back(y, x, c)) * (255 - alpha);
      // Interval analysis cannot see that the two weights add up to 255.
      return cast<std::uint8_t>(cast<std::uint16_t>(mixed + 127) / 255);
    });

inline constexpr auto blend_plan = [](Schedule& s) {
  s.args(front, back, blended);
  vectorize_channels(s[blended]);
};

inline constexpr auto table = placeholder<std::uint8_t>("table", 256);
inline constexpr auto looked_up =
    compute("looked_up", shape(height, width), [](auto y, auto x) { return table(image(y, x)); });

inline constexpr auto lookup_plan = [](Schedule& s) {
  s.args(image, table, looked_up);
  s[looked_up].vectorize(s[looked_up].axis(1));
};

}  // namespace contest::plans
