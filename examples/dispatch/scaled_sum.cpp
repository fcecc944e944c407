// This file is compiled once for each target. In each compilation, `cpu::native()` is that target.
#include "scaled_sum.hpp"

#include "../vector_add_plan.hpp"

template <>
void scaled_sum<weft::cpu::native()>(std::span<const float> a, float alpha,
                                     std::span<const float> b, std::span<float> c) {
  constexpr auto kernel = weft::compile(vector_add::plan);
  kernel(weft::view(a), alpha, weft::view(b), weft::view(c));
}
