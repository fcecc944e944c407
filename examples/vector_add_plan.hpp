// Computes c = a + alpha * b, vectorized and in parallel.
#pragma once

#include <weft/weft.hpp>

namespace vector_add {

using namespace weft;

inline constexpr auto n = dim("n");
inline constexpr auto alpha = scalar<float>("alpha");
inline constexpr auto a = placeholder<float>("a", n);
inline constexpr auto b = placeholder<float>("b", n);
inline constexpr auto c = compute("c", shape(n), [](auto i) { return a(i) + alpha * b(i); });

inline constexpr auto plan = [](Schedule& s) {
  s.args(a, alpha, b, c);
  const auto [block, element] = s[c].split(s[c].axis(0), 4096);
  s[c].parallel(block).vectorize(element);
};

}  // namespace vector_add
