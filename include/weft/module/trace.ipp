// Recording a schedule's calls, and making them again.
#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include <weft/module/trace.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

class TraceRecorder {
 public:
  explicit TraceRecorder(const ScheduleState& state) : state_(state) {}

  TraceStep record(const Call& call, int number) {
    TraceStep step{call.primitive,
                   origin_of(call.stage),
                   origin_of(call.other),
                   {},
                   {call.factors.begin(), call.factors.end()},
                   {call.layout.begin(), call.layout.end()},
                   join({call.text})};
    for (const AxisId loop : call.loops) {
      step.loops.push_back(origin_of(loop));
    }
    for (int i = 0; i < form_of(call.primitive).loops_made; ++i) {
      made_loops_[call.made.loops[i]] = {LoopOrigin::Kind::result, i, number};
    }
    if (call.made.stage != OperationId::none) {
      made_stages_[call.made.stage] = number;
    }
    return step;
  }

 private:
  StageOrigin origin_of(OperationId stage) const {
    return {join({state_[stage].name}),
            made_stages_.contains(stage) ? made_stages_.at(stage) : no_step};
  }

  LoopOrigin origin_of(AxisId loop) const {
    if (made_loops_.contains(loop)) {
      return made_loops_.at(loop);
    }
    const StageState& stage = state_.stage(state_.axes[loop].stage);
    return state_.axes[loop].reduces
               ? LoopOrigin{LoopOrigin::Kind::reduce_axis, stage.reduce_axes.find(loop)}
               : LoopOrigin{LoopOrigin::Kind::axis, stage.axes.find(loop)};
  }

  const ScheduleState& state_;
  std::unordered_map<AxisId, LoopOrigin> made_loops_;
  std::unordered_map<OperationId, int> made_stages_;
};

class TracePlayer {
 public:
  explicit TracePlayer(ScheduleState& state) : state_(state) { state.adopt_new_operations(); }

  void play(const TraceStep& step) {
    Call call{.primitive = step.primitive, .text = {step.text}, .stage = find(step.stage)};
    if (form_of(step.primitive).names_other) {
      call.other = find(step.other);
    }
    for (const LoopOrigin& loop : step.loops) {
      call.loops.push_back(find(loop, call.owner()));
    }
    call.factors.append(step.factors.data(), static_cast<int>(step.factors.size()));
    call.layout.append(step.layout.data(), static_cast<int>(step.layout.size()));
    outcomes_.push_back(apply_call(state_, std::move(call)));
  }

 private:
  OperationId find(const StageOrigin& stage) const {
    return stage.step == no_step ? require_stage(state_, stage.name, {})
                                 : outcomes_[stage.step].stage;
  }

  AxisId find(const LoopOrigin& loop, OperationId owner) const {
    if (loop.kind == LoopOrigin::Kind::result) {
      return outcomes_[loop.step].loops[loop.position];
    }
    const bool reduces = loop.kind == LoopOrigin::Kind::reduce_axis;
    const Vector<AxisId>& axes =
        reduces ? state_.stage(owner).reduce_axes : state_.stage(owner).axes;
    if (loop.position >= axes.size()) {
      throw_error({state_[owner].name, " has no ", reduces ? "reduce_axis(" : "axis(",
                   loop.position, "); the trace is of another pipeline"});
    }
    return axes[loop.position];
  }

  ScheduleState& state_;
  Vector<Outcome> outcomes_;
};

WEFT_API TraceSteps record_steps(const ScheduleState& state) {
  TraceRecorder recorder(state);
  TraceSteps steps;
  for (int i = 0; i < state.trace.size(); ++i) {
    steps.push_back(recorder.record(state.trace[i], i));
  }
  return steps;
}

WEFT_API void replay_steps(const TraceSteps& steps, std::size_t count, ScheduleState& state) {
  TracePlayer player(state);
  for (std::size_t i = 0; i < count; ++i) {
    try {
      player.play(steps[i]);
    } catch (const Error& error) {
      throw_error({"step ", i, " of the trace: ", error.what()});
    }
  }
}

}  // namespace weft::detail
