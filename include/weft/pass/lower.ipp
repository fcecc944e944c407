// Runs the core, which `compile` runs in constant evaluation, at run time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weft/lower/passes.hpp>
#include <weft/module/structure.hpp>
#include <weft/pass/applied_plan.hpp>
#include <weft/pass/lower.hpp>
#include <weft/support/compiler.hpp>
#include <weft/text/print.hpp>
#include <weft/text/trace_source.hpp>

namespace weft::detail {

/// The plain loops of `finished`, had it stopped after `count` of its `steps`.
inline std::string loops_after(const ScheduleState& finished, const TraceSteps& steps,
                               std::size_t count) {
  const auto state = std::make_shared<ScheduleState>(finished, finished);
  replay_steps(steps, count, *state);
  const StmtId body = make_function(*state).body;
  return ir::to_string(Handles({state, &state->program}).wrap(body));
}

}  // namespace weft::detail

namespace weft {

WEFT_API Module lower(const AnyPlan& plan, const std::string& name, const Target& target) {
  const detail::AppliedPlan applied(plan, target);
  const auto function = detail::Inside::make<ir::Function>(
      detail::LoweredFunction{applied.program(), lower_schedule(applied.state()), name, target});
  ir::verify(function);
  return function;
}

WEFT_API Module lower(const AnyPlan& plan, const Target& target) {
  return lower(plan, "kernel", target);
}

WEFT_API std::vector<RegionDimension> inferred_region(const AnyPlan& plan, const Name& name,
                                                      const Target& target) {
  using namespace detail;
  const AppliedPlan applied(plan, target);
  ScheduleState& state = applied.state();
  const OperationId id = require_stage(state, name, {});
  Function signature;
  const Vector<OperationId> operations = make_signature(state, signature);
  Nests nests;
  BoundInference inference(state, nests);
  inference.run(operations);
  if (!inference.is_used(id)) {
    throw_error({name.view(), " has no region, because ",
                 state.stage(id).inlined ? "it is inlined" : "no output reads it"});
  }
  const Handles handles(applied.program());
  std::vector<RegionDimension> dimensions;
  int position = 0;
  for (const Interval& interval : inference.region_of(id)) {
    const ExprId capacity = allocation_for(state.program, interval,
                                           state.program[state[id].outputs[0]].shape[position++]);
    dimensions.push_back({handles.wrap(interval.min),
                          handles.wrap(extent_of(state.program, interval)),
                          handles.wrap(capacity)});
  }
  return dimensions;
}

WEFT_API Trace trace_of(const AnyPlan& plan, const Target& target) {
  return Trace(detail::AppliedPlan(plan, target).schedule());
}

WEFT_API std::vector<ScheduleStep> loops_after_each_step(const AnyPlan& plan,
                                                         const Target& target) {
  const detail::AppliedPlan applied(plan, target);
  const detail::TraceSteps steps = record_steps(applied.state());
  detail::TraceSource source(steps);
  std::vector<ScheduleStep> shown{{"", loops_after(applied.state(), steps, 0)}};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    shown.push_back({source.write(i), ""});
    try {
      shown.back().loops = loops_after(applied.state(), steps, i + 1);
    } catch (const Error& error) {
      shown.back().loops = detail::join({"not legal at this point: ", error.what(), "\n"});
    }
  }
  return shown;
}

}  // namespace weft
