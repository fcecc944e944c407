// Stands in for the header that docs/tuning.md has the tuner write.
#pragma once

#include "conv_plan.hpp"

inline constexpr auto tuned_conv = [](weft::Schedule& s) { conv_definition(s); };
