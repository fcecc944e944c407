// Spares `argmax` and `argmin` their test for ties, where one loop takes the positions in ascending
// order. An earlier term then always wins a tie:
//
//   at = select(x > best || (x == best && k < at), k, at)
//     →  at = select(k == 0, k, select(x > best, k, at))
//
// The first term is taken whatever its value, since it may equal the identity.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/ir/launch.hpp>
#include <weft/lower/nest/nest.hpp>

namespace weft::detail {

class AscendingPositions {
 public:
  constexpr AscendingPositions(Program& program, const Reducer& reducer, const LoopNest& nest)
      : program_(program), reducer_(reducer), nest_(nest) {}

  /// As `Reducer::merge`, with the terms of the nest.
  constexpr Vector<ExprId> merge(const Vector<ExprId>& accumulators) {
    const Vector<ExprId>& terms = nest_.formula.values;
    const VarId var = ascending_loop();
    if (var == VarId::none) {
      return reducer_.merge(program_, accumulators, terms);
    }
    Vector<ExprId> merged = reducer_.apply(program_, reducer_.merged_in_order, accumulators, terms);
    const ExprId is_first = equal(program_, program_.use(var), program_.index(0));
    merged[1] = choose(program_, is_first, terms[1], merged[1], Guarding::no);
    return merged;
  }

 private:
  /// The one reduction loop, if its positions ascend and it skips only its last terms; or none.
  constexpr VarId ascending_loop() {
    const int depth = nest_.first_reduction(0);
    if (depth == nest_.loops.size() || nest_.first_reduction(depth + 1) < nest_.loops.size() ||
        is_launched(nest_.loops[depth].kind)) {
      return VarId::none;
    }
    const VarId var = nest_.loops[depth].var;
    const ExprNode& position = program_[nest_.formula.values[1]];
    bool ascends = position.op == Op::cast && rises(position.value(), var) &&
                   admits_first_terms(nest_.formula.predicate, var);
    for (const NestGuard& guard : nest_.guards) {
      ascends = ascends && (!guard.reduces || admits_first_terms(guard.condition, var));
    }
    return ascends ? var : VarId::none;
  }

  /// Whether `condition`, which may be none, never holds again once it has failed.
  constexpr bool admits_first_terms(ExprId condition, VarId var) {
    const ExprNode& test = program_[condition];
    if (condition == ExprId::none || !depends_on(program_, condition, var)) {
      return true;
    }
    return (test.op == Op::less || test.op == Op::less_equal) &&
           program_[test.lhs()].type == Type::index &&
           rises(sub(program_, test.lhs(), test.rhs()), var);
  }

  constexpr bool rises(ExprId index, VarId var) {
    if (program_[index].type != Type::index) {
      return false;
    }
    Linear sum = linear(program_, index);
    for (int i = 0; i < sum.terms.size(); ++i) {
      if (sum.terms[i].expr == program_.use(var)) {
        return sum.take(i).scale > 0 && !depends_on(program_, sum.to_expr(program_), var);
      }
    }
    return false;
  }

  Program& program_;
  const Reducer& reducer_;
  const LoopNest& nest_;
};

}  // namespace weft::detail
