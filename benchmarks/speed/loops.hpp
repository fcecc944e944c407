// The other side of the race: the loops that a good engineer writes in five minutes. They have a
// sensible order, `__restrict`, and borders apart from the interior, and a map shares the loop of
// the stage next to it. None of Weft's compiler takes part.
#pragma once

#include <cstdint>
#include <string>

#include "speed/pipeline.hpp"

namespace speed {

/// There is one tensor for each stage of the pipeline.
using PlainKernel = void(const std::int64_t* dims, void* const* tensors);

/// Turns each stage that would share another's loop into an input with no elements.
Pipeline with_shared_loops(Pipeline pipeline);

/// The source of a `PlainKernel` whose symbol is `plain`.
std::string write_loops(const Pipeline& pipeline);

}  // namespace speed
