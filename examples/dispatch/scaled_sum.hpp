// A function that is defined once for each target.
#pragma once

#include <span>

#include <weft/weft.hpp>

/// c = a + alpha * b
template <weft::Target target>
void scaled_sum(std::span<const float> a, float alpha, std::span<const float> b,
                std::span<float> c);
