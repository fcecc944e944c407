// Tensors that several pages use without defining them. The blur is examples/blur_plan.hpp.
#pragma once

#include <weft/weft.hpp>

namespace matrix_product {

using namespace weft;

inline constexpr auto M = dim("M");
inline constexpr auto N = dim("N");
inline constexpr auto K = dim("K");
inline constexpr auto A = placeholder<float>("A", M, K);
inline constexpr auto B = placeholder<float>("B", K, N);
inline constexpr auto k = reduce_axis("k", K);
inline constexpr auto C =
    compute("C", shape(M, N), [](auto i, auto j) { return sum(A(i, k) * B(k, j), k); });

}  // namespace matrix_product

namespace dense_layer {

using namespace weft;

inline constexpr auto X = placeholder<float>("X", 8, 32);
inline constexpr auto W = placeholder<float>("W", 32, 16);
inline constexpr auto bias = placeholder<float>("bias", 16);

}  // namespace dense_layer
