// Weft's side of the race.
#pragma once

#include <weft/plan.hpp>

#include "speed/pipeline.hpp"

namespace speed {

/// Defines each stage, as a user would. The arguments are the inputs, and then the output.
void define(weft::Schedule& s, const Pipeline& pipeline);

}  // namespace speed
