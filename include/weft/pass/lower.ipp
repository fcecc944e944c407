// Lowers a plan at run time, with the same code that `compile` runs in constant evaluation, but
// through the pass manager.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <weft/autoschedule/gpu/launches.hpp>
#include <weft/lower/gpu/lowering.hpp>
#include <weft/lower/passes.hpp>
#include <weft/module/structure.hpp>
#include <weft/pass/applied_plan.hpp>
#include <weft/pass/lower.hpp>
#include <weft/pass/lowering_pipeline.hpp>
#include <weft/support/compiler.hpp>
#include <weft/text/print.hpp>
#include <weft/text/trace_source.hpp>

namespace weft::detail {

WEFT_API AppliedPlan::AppliedPlan(const AnyPlan& plan, const Target& target)
    : schedule_(std::make_shared<Schedule>(target, automatic::autoscheduler_for(target))) {
  if (!plan) {
    throw_error({"the plan is an empty AnyPlan; assign it a callable that takes a Schedule&"});
  }
  schedule_->options() = lowering_options(PassContext::current());
  plan(*schedule_);
  schedule_if_asked(*schedule_);
  state().adopt_new_operations();
}

WEFT_API Function AppliedPlan::plain_loops() const { return make_function(state(), &gpu_lowering); }

/// The loops, before any pass, that `finished` would have after only its first `count` steps.
inline std::string loops_after(const ScheduleState& finished, const TraceSteps& steps,
                               std::size_t count) {
  const auto state = std::make_shared<ScheduleState>(finished, finished);
  replay_steps(steps, count, *state);
  const StmtId body = make_function(*state, &gpu_lowering).body;
  return ir::to_string(Handles(SharedProgram({state, &state->program})).wrap(body));
}

inline std::vector<ScheduleStep> steps_of(ScheduleState& state) {
  const TraceSteps steps = record_steps(state);
  TraceSource source(steps);
  std::vector<ScheduleStep> shown;
  for (std::size_t count = 0; count <= steps.size(); ++count) {
    shown.push_back({count == 0 ? "" : source.write(count - 1), ""});
    try {
      shown.back().loops = loops_after(state, steps, count);
    } catch (const Error& error) {
      shown.back().loops = join({"not legal at this point: ", error.what(), "\n"});
    }
  }
  return shown;
}

/// The number is padded with zeros, so that the attributes sort in the order of the steps.
inline std::string step_key(std::size_t position, const char* part) {
  const std::string number = std::to_string(position);
  return join({"weft.step.", std::string(4 - std::min<std::size_t>(number.size(), 4), '0'), number,
               ".", part});
}

inline ir::Attributes steps_as_attributes(ScheduleState& state) {
  ir::Attributes attributes;
  for (std::size_t position = 0; const ScheduleStep& step : steps_of(state)) {
    attributes[step_key(position, "call")] = step.call;
    attributes[step_key(position++, "loops")] = step.loops;
  }
  return attributes;
}

}  // namespace weft::detail

namespace weft {

WEFT_API Module lower(const AnyPlan& plan, const std::string& name, const Target& target) {
  using namespace detail;
  const PassContext& context = PassContext::current();
  const AppliedPlan applied(plan, target);
  ScheduleState& state = applied.state();
  LoweredFunction start{.program = SharedProgram(applied.program()),
                        .code = {},
                        .name = name,
                        .target = target,
                        .passes_run = 0};
  if (context.config<bool>(keep_steps_option)) {
    start.attributes = steps_as_attributes(state);
  }
  start.code = applied.plain_loops();
  const Module unlowered = HandleAccess::make<ir::Function>(std::move(start));
  Module module = lowering_pipeline(state.options, context)(unlowered);
  verify_finished(module);
  return module;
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
  Nests nests(&gpu_lowering);
  BoundInference inference(state, nests);
  inference.run(operations);
  if (!inference.is_used(id)) {
    throw_error({name.view(), " has no region, because ",
                 state.stage(id).inlined ? "it is inlined" : "no output reads it"});
  }
  const Handles handles(SharedProgram(applied.program()));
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
  return detail::steps_of(detail::AppliedPlan(plan, target).state());
}

WEFT_API std::vector<ScheduleStep> schedule_steps(const ir::Function& function) {
  std::vector<ScheduleStep> steps;
  const auto text = [&](const char* part) -> const std::string* {
    const auto found = function.attributes().find(detail::step_key(steps.size(), part));
    return found == function.attributes().end() ? nullptr
                                                : std::get_if<std::string>(&found->second);
  };
  while (text("call") != nullptr && text("loops") != nullptr) {
    steps.push_back({*text("call"), *text("loops")});
  }
  return steps;
}

}  // namespace weft
