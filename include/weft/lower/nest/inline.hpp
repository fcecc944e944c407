// Inlines stages: replaces each read of an inlined stage by its definition at those indices.
//
//   P[i] = A[i] * 2;  Q[i] = P[i] + P[i + 1]    →    Q[i] = A[i] * 2 + A[i + 1] * 2
//
// A definition is pure, and is in range at any point of its domain, which is where it is read.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/schedule/state.hpp>

namespace weft::detail {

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
    if (!state_.stage(producer).inlined) {
      return id;
    }
    const Operation& operation = state_[producer];
    Substitution substitute(state_.program);
    for (int i = 0; i < operation.axes.size(); ++i) {
      substitute.bind(operation.axes[i], load.index(i));
    }
    const int output = operation.outputs.find(load.buffer());
    const ExprId value = substitute(state_.stage(producer).formula.values[output]);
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

  ScheduleState& state_;
  LoadRewriter<Expand> rewriter_;
  int depth_ = 0;
  int expansions_ = 0;
};

}  // namespace weft::detail
