// Declares `interpret` and `reference`, the two back ends that need no compiler and that the others
// are tested against.
#pragma once

#include <weft/module/module.hpp>
#include <weft/pass/lower.hpp>
#include <weft/runtime/kernel.hpp>

namespace weft {

/// Runs the lowered program on the calling thread. A call throws `Fault` on an access out of range,
/// a read of memory that has not been written, or a race between iterations of a parallel loop.
RuntimeKernel interpret(const AnyPlan& plan, const Target& target = cpu::host());

/// `module` has one function.
RuntimeKernel interpret(const Module& module);

/// Computes each tensor once and whole, from its definition alone. It sums floats in double.
RuntimeKernel reference(const AnyPlan& plan, const Target& target = cpu::host());

}  // namespace weft
