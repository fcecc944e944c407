// Small pipelines that several tests schedule.
#pragma once

#include <weft/dsl/operators.hpp>
#include <weft/dsl/tensor.hpp>

namespace tensors {

using namespace weft;

inline constexpr auto m = dim("m");
inline constexpr auto n = dim("n");
inline constexpr auto k = reduce_axis("k", n);
inline constexpr auto A = placeholder<float>("A", m, n);

// A chain: A → P → Q → R.
inline constexpr auto P = compute("P", shape(m, n), [](auto i, auto j) { return A(i, j); });
inline constexpr auto Q = compute("Q", shape(m, n), [](auto i, auto j) { return P(i, j) + 3; });
inline constexpr auto R = compute("R", shape(m, n), [](auto i, auto j) { return Q(i, j) * 2; });

// Reads both P and Q.
inline constexpr auto D =
    compute("D", shape(m, n), [](auto i, auto j) { return P(i, j) * Q(i, j); });

// Sums the rows of P.
inline constexpr auto S = compute("S", shape(m), [](auto i) { return sum(P(i, k), k); });

}  // namespace tensors
