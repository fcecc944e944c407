// Writes a short reduction out as one expression:
//
//   sum(a[x + k], k < 3) / 3    →    (a[x] + a[x + 1] + a[x + 2]) / 3
//
// The terms are merged in the order of the axes, so no result changes.
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/arith/rewrite.hpp>
#include <weft/te/operation.hpp>

namespace weft::detail {

/// Whether it is one operation on one accumulator and one term.
constexpr bool is_one_operation(const Program& program, const Reducer& reducer) {
  if (reducer.left.size() != 1 || reducer.right.size() != 1) {
    return false;
  }
  const ExprNode& merged = program[reducer.merged[0]];
  return is_binary(merged.op) && merged.lhs() == program[reducer.left[0]].use &&
         merged.rhs() == program[reducer.right[0]].use;
}

/// Whether it is one operation, and merging its identity into a total changes nothing.
constexpr bool has_neutral_identity(const Program& program, const Reducer& reducer) {
  if (!is_one_operation(program, reducer)) {
    return false;
  }
  const ExprNode& merged = program[reducer.merged[0]];
  if (merged.op == Op::min || merged.op == Op::max) {
    return program.is_constant(reducer.identity[0], extreme_of(merged.type, merged.op == Op::min));
  }
  return merged.op == Op::add && program.is_constant(reducer.identity[0], 0);
}

/// A longer expression would cost more in compile time than an accumulator does at run time. A
/// merge with a `select` may double in size with each term.
/// A condition on the terms must be of indices, which unrolled loops may decide.
constexpr std::int64_t most_terms_written_out(const Program& program, const Reducer& reducer,
                                              ExprId predicate) {
  constexpr std::int64_t of_one_operation = 64;
  constexpr std::int64_t with_selects = 16;
  constexpr std::int64_t of_any_reducer = 4;
  if (predicate != ExprId::none) {
    return has_neutral_identity(program, reducer) && !program[predicate].reads ? with_selects : 0;
  }
  if (is_one_operation(program, reducer)) {
    return of_one_operation;
  }
  return reducer.merged_in_order.empty() ? of_any_reducer : with_selects;
}

/// 0 unless it is a positive constant.
constexpr std::int64_t constant_extent(Program& program, VarId axis) {
  const ExprNode& extent = program[extent_of(program, {program[axis].min, program[axis].max})];
  return extent.op == Op::constant ? greater(extent.bits(), 0) : 0;
}

constexpr bool can_write_out(Program& program, const Reducer& reducer, const Formula& formula) {
  std::int64_t terms = 1;
  for (const VarId axis : formula.reduce_axes) {
    terms = saturating_mul(terms, constant_extent(program, axis));
  }
  return terms > 0 && terms <= most_terms_written_out(program, reducer, formula.predicate);
}

class ReductionWriter {
 public:
  /// `formula` is that of `operation`, as a schedule has left it. Requires: `can_write_out`.
  constexpr ReductionWriter(Program& program, const Operation& operation, const Formula& formula)
      : program_(program), operation_(operation), reducer_(operation.reducer), formula_(formula) {}

  /// The value of each output. `axes` are the reduction axes, outermost first.
  constexpr Vector<ExprId> run(const Vector<VarId>& axes) {
    list_terms(axes, {});
    is_in_order_ = !reducer_.merged_in_order.empty() && positions_ascend();
    merge_terms();
    if (formula_.results.empty()) {
      return totals_;
    }
    Vector<ExprId> values;
    for (const ExprId result : formula_.results) {
      values.push_back(result_of(result, totals_));
    }
    return values;
  }

 private:
  constexpr ExprId filled_in(ExprId epilogue, const Vector<ExprId>& totals) const {
    LoadRewriter fill_in(program_, [&](ExprId load) {
      const int position = operation_.accumulators.find(program_[load].buffer());
      return position < 0 ? load : totals[position];
    });
    return fill_in(epilogue);
  }

  /// A position is a choice among constants. If the epilogue makes constants of those, it chooses
  /// among its results instead, and no lane needs 64 bits.
  constexpr ExprId result_of(ExprId epilogue, Vector<ExprId> totals) const {
    const ExprNode& choice = program_[totals.back()];
    if (is_in_order_ && choice.op == Op::select) {
      Vector<ExprId> chosen = totals;
      chosen.back() = choice.if_true();
      if (const ExprId result = filled_in(epilogue, chosen); program_[result].op == Op::constant) {
        totals.back() = choice.if_false();
        return choose(program_, choice.condition(), result, result_of(epilogue, totals),
                      Guarding::no);
      }
    }
    return filled_in(epilogue, totals);
  }

  /// A schedule may have reordered the terms, or made them partial results.
  constexpr bool positions_ascend() const {
    const int width = reducer_.right.size();
    for (int i = width - 1; i < terms_.size(); i += width) {
      const ExprNode& position = program_[terms_[i]];
      if (position.op != Op::constant ||
          (i >= width && position.bits() <= program_[terms_[i - width]].bits())) {
        return false;
      }
    }
    return true;
  }

  /// `point` has the values of the first of `axes`.
  constexpr void list_terms(const Vector<VarId>& axes, const Vector<ExprId>& point) {
    if (point.size() < axes.size()) {
      const VarId axis = axes[point.size()];
      for (std::int64_t i = 0; i < constant_extent(program_, axis); ++i) {
        Vector<ExprId> longer = point;
        longer.push_back(plus(program_, program_[axis].min, i));
        list_terms(axes, longer);
      }
      return;
    }
    Substitution substitute(program_);
    for (int i = 0; i < point.size(); ++i) {
      substitute.bind(axes[i], point[i]);
    }
    for (const ExprId value : formula_.values) {
      terms_.push_back(substitute(value));
    }
    if (formula_.predicate != ExprId::none) {
      const ExprId counts = substitute(formula_.predicate);
      terms_.back() = choose(program_, counts, terms_.back(), reducer_.identity[0]);
    }
  }

  constexpr void merge_terms() {
    const int width = formula_.values.size();
    const Vector<ExprId>& merged = is_in_order_ ? reducer_.merged_in_order : reducer_.merged;
    totals_ = reducer_.identity;
    for (int first = 0; first < terms_.size(); first += width) {
      Vector<ExprId> term;
      term.append(terms_.begin() + first, width);
      if (first == 0 && (is_in_order_ || is_identity_needless())) {
        totals_ = term;
      } else {
        totals_ = reducer_.apply(program_, merged, totals_, term);
      }
    }
  }

  /// Whether merging a term into the identity gives that term. A float sum turns -0 into 0.
  constexpr bool is_identity_needless() const {
    const ExprNode& merged = program_[reducer_.merged[0]];
    return has_neutral_identity(program_, reducer_) &&
           (merged.op != Op::add || is_integer(merged.type));
  }

  Program& program_;
  const Operation& operation_;
  const Reducer& reducer_;
  const Formula& formula_;
  Vector<ExprId> terms_;  ///< Those of each point in turn
  Vector<ExprId> totals_;
  bool is_in_order_ = false;
};

}  // namespace weft::detail
