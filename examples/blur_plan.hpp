// A separable 3×3 box filter. The horizontal pass is computed for each block of 32 output rows.
#pragma once

#include <weft/weft.hpp>

namespace blur {

using namespace weft;

inline constexpr auto H = dim("H");
inline constexpr auto W = dim("W");
inline constexpr auto in = placeholder<float>("in", H + 2, W + 2);
inline constexpr auto bx = compute(
    "bx", shape(H + 2, W), [](auto y, auto x) { return in(y, x) + in(y, x + 1) + in(y, x + 2); });
inline constexpr auto r = reduce_axis("r", 3);
inline constexpr auto by =
    compute("by", shape(H, W), [](auto y, auto x) { return sum(bx(y + r, x), r); });

inline constexpr auto plan = [](Schedule& s) {
  s.args(in, by);
  auto [y, x] = s[by].axes();
  auto [yo, yi] = s[by].split(y, 32);
  auto [xo, xi] = s[by].split(x, 8);
  s[by].reorder(yo, yi, xo, s[by].reduce_axis(0), xi).vectorize(xi).parallel(yo);
  s[bx].compute_at(s[by], yo);
};

}  // namespace blur
