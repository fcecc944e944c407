// Turns a short reduction whose loops are unrolled and innermost into one expression:
//
//   for x: total = 0                      →    for x: out[x] = (a[x] + a[x + 1] + a[x + 2]) / 3
//          unrolled for k < 3: total += a[x + k]
//          out[x] = total / 3
//
// The terms are merged in the order of the loops, so no result changes. The stage then needs no
// accumulator, and the vectorizer can do all that it does for a stencil that was written out:
// narrow the integers, share the loads of a pixel, interleave the stores, and overlap the last
// vector.
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/arith/rewrite.hpp>
#include <weft/schedule/state.hpp>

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
  if (predicate != ExprId::none) {
    return has_neutral_identity(program, reducer) && !program[predicate].reads ? 16 : 0;
  }
  if (is_one_operation(program, reducer)) {
    return 64;
  }
  return reducer.merged_in_order.empty() ? 4 : 16;
}

class ReductionWriter {
 public:
  constexpr ReductionWriter(ScheduleState& state, OperationId id)
      : state_(state),
        program_(state.program),
        id_(id),
        reducer_(state[id].reducer),
        stage_(state.stage(id)),
        first_loop_(stage_.loops.size() - stage_.reduce_axes.size()) {}

  constexpr bool applies() const {
    if (stage_.reduce_axes.empty() || first_loop_ < 0 || stage_.accumulates ||
        state_.target.is_gpu() || state_.setting(id_, Primitive::tensorize) >= 0) {
      return false;
    }
    std::int64_t terms = 1;
    for (int i = first_loop_; i < stage_.loops.size(); ++i) {
      const AxisState& axis = state_.axes[stage_.loops[i]];
      if (axis.kind != LoopKind::unrolled || !stage_.reduce_axes.contains(stage_.loops[i]) ||
          axis.attached_stages > 0 || axis.has_setting || axis.is_factored) {
        return false;
      }
      terms = saturating_mul(terms, extent_at(i));
    }
    return terms > 0 &&
           terms <= most_terms_written_out(program_, reducer_, stage_.formula.predicate);
  }

  constexpr void run() {
    list_terms(first_loop_, {});
    is_in_order_ = !reducer_.merged_in_order.empty() && positions_ascend();
    merge_terms();
    Formula& formula = stage_.formula;
    formula.values = formula.results;
    for (ExprId& value : formula.values) {
      value = result_of(value, totals_);
    }
    if (formula.results.empty()) {
      formula.values = totals_;
    }
    formula.results = {};
    formula.predicate = ExprId::none;
    formula.reduce_axes = {};
    stage_.reduce_axes = {};
    stage_.loops.truncate(first_loop_);
    stage_.is_written_out = true;
  }

 private:
  constexpr ExprId filled_in(ExprId epilogue, const Vector<ExprId>& totals) const {
    LoadRewriter fill_in(program_, [&](ExprId load) {
      const int position = state_[id_].accumulators.find(program_[load].buffer());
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

  constexpr VarId var_at(int position) const {
    return stage_.formula.reduce_axes[stage_.reduce_axes.find(stage_.loops[position])];
  }

  /// 0 unless it is a positive constant.
  constexpr std::int64_t extent_at(int position) const {
    const Var& var = program_[var_at(position)];
    const ExprNode& extent = program_[extent_of(program_, {var.min, var.max})];
    return extent.op == Op::constant ? greater(extent.bits(), 0) : 0;
  }

  /// `point` has the values of the reduction loops outside `position`.
  constexpr void list_terms(int position, const Vector<ExprId>& point) {
    if (position < stage_.loops.size()) {
      for (std::int64_t i = 0; i < extent_at(position); ++i) {
        Vector<ExprId> longer = point;
        longer.push_back(plus(program_, program_[var_at(position)].min, i));
        list_terms(position + 1, longer);
      }
      return;
    }
    Substitution substitute(program_);
    for (int i = 0; i < point.size(); ++i) {
      substitute.bind(var_at(first_loop_ + i), point[i]);
    }
    for (const ExprId value : stage_.formula.values) {
      terms_.push_back(substitute(value));
    }
    if (stage_.formula.predicate != ExprId::none) {
      const ExprId counts = substitute(stage_.formula.predicate);
      terms_.back() = choose(program_, counts, terms_.back(), reducer_.identity[0]);
    }
  }

  constexpr void merge_terms() {
    const int width = stage_.formula.values.size();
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

  ScheduleState& state_;
  Program& program_;
  OperationId id_;
  const Reducer& reducer_;
  StageState& stage_;
  int first_loop_;
  Vector<ExprId> terms_;  ///< Those of each point in turn
  Vector<ExprId> totals_;
  bool is_in_order_ = false;
};

}  // namespace weft::detail
