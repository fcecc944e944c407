// Declares `lower`, and the functions that show what lowering makes of a plan: its regions, its
// trace, and its loops after each primitive.
#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <vector>

#include <weft/module/module.hpp>
#include <weft/module/trace.hpp>
#include <weft/schedule/schedule.hpp>
#include <weft/target/host.hpp>

namespace weft {

/// Any plan, with its type erased. Each function that takes one runs it once, and does not keep it.
using AnyPlan = std::function<void(Schedule&)>;

/// A module of one function, after the passes of the current `PassContext`. Throws `Error` if the
/// plan is refused.
Module lower(const AnyPlan& plan, const std::string& name = "kernel",
             const Target& target = cpu::host());
Module lower(const AnyPlan& plan, const Target& target);

/// One dimension of the part of a tensor that a stage computes.
struct RegionDimension {
  ir::Expr min;       ///< In terms of the loops around the stage
  ir::Expr extent;    ///< Likewise; zero or less where nothing is needed
  ir::Expr capacity;  ///< What storage is sized for: a bound on `extent`, in terms of dims alone
};

/// What the stage of the tensor called `name` computes in one iteration of the loop that hosts it,
/// or at the root, in all. For a placeholder, what is read of it.
std::vector<RegionDimension> inferred_region(const AnyPlan& plan, const Name& name,
                                             const Target& target = cpu::host());

Trace trace_of(const AnyPlan& plan, const Target& target = cpu::host());

struct ScheduleStep {
  std::string call;   ///< As `to_cpp` prints it; empty before the first
  std::string loops;  ///< Before any pass. If the schedule is not yet legal, the reason.
};

/// The loops with nothing scheduled, and then after each call of a primitive.
std::vector<ScheduleStep> loops_after_each_step(const AnyPlan& plan,
                                                const Target& target = cpu::host());

/// The same, of a function that was lowered with `lower.keep_schedule_steps`; of others, none.
std::vector<ScheduleStep> schedule_steps(const ir::Function& function);

}  // namespace weft
