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

/// A longer expression would cost more in compile time than an accumulator does at run time. A
/// merge with a `select` may double in size with each term.
constexpr std::int64_t most_terms_written_out(const Program& program, const Reducer& reducer) {
  return is_one_operation(program, reducer) ? 64 : 4;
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
        stage_.formula.predicate != ExprId::none || state_.target.is_gpu() ||
        state_.setting(id_, Primitive::tensorize) >= 0) {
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
    return terms > 0 && terms <= most_terms_written_out(program_, reducer_);
  }

  constexpr void run() {
    totals_ = reducer_.identity;
    merge_from(first_loop_, {});
    Formula& formula = stage_.formula;
    LoadRewriter fill_in(program_, [&](ExprId load) {
      const int position = state_[id_].accumulators.find(program_[load].buffer());
      return position < 0 ? load : totals_[position];
    });
    formula.values = formula.results;
    for (ExprId& value : formula.values) {
      value = fill_in(value);
    }
    if (formula.results.empty()) {
      formula.values = totals_;
    }
    formula.results = {};
    formula.reduce_axes = {};
    stage_.reduce_axes = {};
    stage_.loops.truncate(first_loop_);
    stage_.is_written_out = true;
  }

 private:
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
  constexpr void merge_from(int position, const Vector<ExprId>& point) {
    if (position < stage_.loops.size()) {
      for (std::int64_t i = 0; i < extent_at(position); ++i) {
        Vector<ExprId> longer = point;
        longer.push_back(plus(program_, program_[var_at(position)].min, i));
        merge_from(position + 1, longer);
      }
      return;
    }
    Substitution substitute(program_);
    for (int i = 0; i < point.size(); ++i) {
      substitute.bind(var_at(first_loop_ + i), point[i]);
    }
    Vector<ExprId> terms;
    for (const ExprId value : stage_.formula.values) {
      terms.push_back(substitute(value));
    }
    if (totals_ == reducer_.identity && is_identity_needless()) {
      totals_ = terms;
    } else {
      totals_ = reducer_.merge(program_, totals_, terms);
    }
  }

  /// Whether merging a term into the identity gives that term. A float sum turns -0 into 0.
  constexpr bool is_identity_needless() const {
    if (!is_one_operation(program_, reducer_)) {
      return false;
    }
    const ExprNode& merged = program_[reducer_.merged[0]];
    if (merged.op == Op::min || merged.op == Op::max) {
      return program_.is_constant(reducer_.identity[0],
                                  extreme_of(merged.type, merged.op == Op::min));
    }
    return merged.op == Op::add && is_integer(merged.type) &&
           program_.is_constant(reducer_.identity[0], 0);
  }

  ScheduleState& state_;
  Program& program_;
  OperationId id_;
  const Reducer& reducer_;
  StageState& stage_;
  int first_loop_;
  Vector<ExprId> totals_;
};

}  // namespace weft::detail
