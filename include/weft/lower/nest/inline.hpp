// Inlines stages: replaces each read of an inlined stage by its definition at those indices.
//
//   P[i] = A[i] * 2;  Q[i] = P[i] + P[i + 1]    →    Q[i] = A[i] * 2 + A[i + 1] * 2
//
// A definition is pure, and is in range at any point of its domain, which is where it is read.
// That of a short reduction is its terms, written out.
//
// A read of an inlined scan becomes the initial value or the update of its step, whose reads of the
// state become those of earlier steps:
//
//   S[0] = A[0];  S[t] = S[t - 1] + A[t]        →    S[2] = A[0] + A[1] + A[2]
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/schedule/legality.hpp>
#include <weft/te/write_out.hpp>

namespace weft::detail {

/// The formula that the readers of an inlined stage take. Requires: it can be inlined.
constexpr Formula inlined_formula(ScheduleState& state, OperationId id) {
  const Formula& formula = state.stage(id).formula;
  if (!state.has_accumulators(id)) {
    return formula;
  }
  Formula written_out;
  written_out.values = ReductionWriter(state.program, state[id], formula).run(formula.reduce_axes);
  return written_out;
}

/// Expands from the consumer down and remembers each read, so a chain of diamonds stays linear.
class Inliner {
 public:
  constexpr explicit Inliner(ScheduleState& state)
      : state_(state), rewriter_(state.program, Expand{this}) {}

  constexpr ExprId operator()(ExprId id) { return rewriter_(id); }

 private:
  struct Expand {
    Inliner* inliner;
    constexpr ExprId operator()(ExprId load) const { return inliner->expand(load); }
  };

  constexpr ExprId expand(ExprId id) {
    const ExprNode& load = state_.program[id];
    const OperationId producer = state_.producer(load.buffer());
    const Operation& operation = state_[producer];
    if (!is_inlined(state_, producer)) {
      return id;
    }
    const ExprId value = operation.has_formula() ? definition_at(producer, load)
                                                 : step_at(scan_of(state_, producer), load);
    // The recursion goes down before any deep node is made, so it keeps its own count.
    const int levels = static_cast<int>(greater(state_.program[value].depth, 2));
    depth_ += levels;
    if (depth_ > max_expression_depth) {
      state_.program.refuse_depth();
      return id;
    }
    if (++expansions_ > max_inlined_reads) {
      state_.program.fail({"inlining makes more than ", max_inlined_reads,
                           " different reads; compute ", operation.name,
                           " or one of its consumers in loops of its own"});
      return id;
    }
    const ExprId result = rewriter_(value);
    depth_ -= levels;
    return result;
  }

  constexpr ExprId definition_at(OperationId producer, const ExprNode& load) {
    const Operation& operation = state_[producer];
    Substitution substitute(state_.program);
    for (int i = 0; i < operation.axes.size(); ++i) {
      substitute.bind(operation.axes[i], load.index(i));
    }
    const int output = operation.outputs.find(load.buffer());
    if (!operation.reduces()) {
      return substitute(state_.stage(producer).formula.values[output]);
    }
    if (written_out_.get(load.buffer()) == ExprId::none) {
      written_out_.set(load.buffer(), inlined_formula(state_, producer).values[output]);
    }
    return substitute(written_out_.get(load.buffer()));
  }

  /// `load` is of a result or a state of `scan`. All steps are in range wherever one is, so the
  /// choice among them guards nothing, and they share their work.
  constexpr ExprId step_at(OperationId scan, const ExprNode& load) const {
    Program& program = state_.program;
    const Operation& operation = state_[scan];
    int output = 0;
    while (operation.outputs[output] != load.buffer() &&
           operation.states[output].state != load.buffer()) {
      ++output;
    }
    const ScanState& parts = operation.states[output];
    const ExprId time = load.index(0);
    const std::int64_t final_step = program[program[load.buffer()].shape[0]].bits() - 1;
    const std::int64_t last = greater(lesser(program[time].range.max, final_step), 0);
    const std::int64_t first = lesser(greater(program[time].range.min, 0), last);
    Vector<ExprId> indices;
    for (const Operand& index : load.operands) {
      indices.push_back(index.expr);
    }
    ExprId value = ExprId::none;
    for (std::int64_t step = last; step >= first; --step) {
      indices[0] = program.index(step);
      const bool is_initial = step < program[operation.first_step].bits();
      const ExprId own = program.load(is_initial ? parts.initial : parts.update, indices);
      value = step == last
                  ? own
                  : choose(program, equal(program, time, indices[0]), own, value, Guarding::no);
    }
    return value;
  }

  ScheduleState& state_;
  LoadRewriter<Expand> rewriter_;
  IdMap<BufferId, ExprId> written_out_;
  int depth_ = 0;
  int expansions_ = 0;
};

}  // namespace weft::detail
