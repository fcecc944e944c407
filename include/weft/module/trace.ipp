// Records a schedule's primitives as a trace, and replays a trace on another schedule.
//
// Handles mean nothing in another plan. So a stage is recorded by its name, and a loop as an axis
// of its stage or as a result of an earlier step. Each replayed call is checked like any other, so
// no trace can make an illegal schedule.
#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include <weft/module/trace.hpp>
#include <weft/support/compiler.hpp>
#include <weft/support/precompiled.hpp>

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
                   join({call.text}),
                   call.tail};
    if (call.expression != ExprId::none) {
      record(call, call.expression, step.expression);
    }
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
    const AxisState& axis = state_.axes[loop];
    return {axis.reduces ? LoopOrigin::Kind::reduce_axis : LoopOrigin::Kind::axis, axis.position};
  }

  void record(const Call& call, ExprId id, std::vector<TraceTerm>& terms) const {
    const ExprNode& node = state_.program[id];
    if (node.op == Op::variable) {
      const int axis = state_[call.stage].axes.find(node.var());
      terms.push_back(
          {node.op, node.type, axis, axis < 0 ? join({state_.program[node.var()].name}) : ""});
      return;
    }
    const bool is_sum = node.op == Op::affine;
    for (int i = 0; i < node.operands.size(); ++i) {
      record(call, node.operands[i].expr, terms);
      if (node.operands[i].scale != 1) {
        terms.insert(terms.end(), {{Op::constant, Type::index, node.operands[i].scale}, {Op::mul}});
      }
      if (is_sum && i > 0) {
        terms.push_back({Op::add});
      }
    }
    if (!is_sum) {
      terms.push_back({node.op, node.type, node.op == Op::constant ? node.bits() : 0});
    } else if (node.offset() != 0) {
      terms.insert(terms.end(), {{Op::constant, Type::index, node.offset()}, {Op::add}});
    }
  }

  const ScheduleState& state_;
  std::unordered_map<AxisId, LoopOrigin> made_loops_;
  std::unordered_map<OperationId, int> made_stages_;
};

class TracePlayer {
 public:
  explicit TracePlayer(ScheduleState& state) : state_(state) { state.adopt_new_operations(); }

  void play(const TraceStep& step) {
    Call call{.primitive = step.primitive, .tail = step.tail, .text = {step.text}};
    call.stage = has_stage(step.primitive) ? find(step.stage) : OperationId::none;
    call.expression = build(step.expression, call.stage);
    if (names_other(step.primitive)) {
      call.other = find(step.other);
    }
    for (const LoopOrigin& loop : step.loops) {
      call.loops.push_back(find(loop, call.owner()));
    }
    call.factors.append(step.factors.data(), static_cast<int>(step.factors.size()));
    call.layout.append(step.layout.data(), static_cast<int>(step.layout.size()));
    outcomes_.push_back(precompiled<apply_call>(state_, std::move(call)));
    if (!has_stage(step.primitive)) {
      has_variant_ = step.primitive == Primitive::begin_variant;
    }
  }

  /// Later calls must not land in a variant that the trace left open.
  void end_own_variant() {
    if (has_variant_) {
      precompiled<apply_call>(state_, {.primitive = Primitive::end_variant});
    }
  }

 private:
  /// Requires: each term has its operands, and one value is left, or none.
  ExprId build(const std::vector<TraceTerm>& terms, OperationId stage) const {
    Vector<ExprId> values;
    for (const TraceTerm& term : terms) {
      Vector<Term> operands;
      for (int i = 0; i < arity_of(term.op); ++i) {
        operands.insert(0, {values.back()});
        values.truncate(values.size() - 1);
      }
      values.push_back(operands.empty() ? leaf(term, stage) : combine(term, operands));
    }
    return values.empty() ? ExprId::none : values[0];
  }

  ExprId leaf(const TraceTerm& term, OperationId stage) const {
    Program& program = state_.program;
    if (term.op == Op::constant) {
      return term.type == Type::boolean ? program.boolean(term.number != 0)
                                        : wrapped_constant(program, term.type, term.number);
    }
    if (term.number >= state_[stage].axes.size()) {
      throw_error({state_[stage].name, " has no axis(", term.number,
                   "); the trace is of another pipeline"});
    }
    return program.use(term.number < 0 ? state_.parameter(term.name, term.type)
                                       : state_[stage].axes[static_cast<int>(term.number)]);
  }

  ExprId combine(const TraceTerm& term, const Vector<Term>& operands) const {
    if (term.op == Op::cast) {
      return convert(state_.program, term.type, operands[0].expr);
    }
    TypeCheck check(state_.program);
    const Vector<ExprId> settled = check.operands(term.op, operands);
    if (!check.mistake.empty()) {
      throw_error({check.mistake});
    }
    return apply_operator(state_.program, term.op, settled);
  }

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
  bool has_variant_ = false;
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
      player.end_own_variant();
      throw_error({"step ", i, " of the trace: ", error.what()});
    }
  }
  player.end_own_variant();
}

}  // namespace weft::detail
