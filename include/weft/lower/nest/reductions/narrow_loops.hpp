// Drops the iterations of a reduction's loops in which its predicate is sure to be false:
//
//   for k < n:                              for k < min(n, count[i]):
//     if k < count[i]: S               →      if k < count[i]: S
//
//   for p < n, bin < 256:                   for p < n:
//     if bin == label[p]: S            →      if 0 <= label[p] < 256: let bin = label[p]: S
//
// Those iterations would only have tested the predicate, so no result changes. The data is read
// outside the loop, and so only under the conditions on which the loop itself would have read it.
#pragma once

#include <weft/lower/nest/nest.hpp>
#include <weft/te/irregular.hpp>

namespace weft::detail {

struct NarrowLoop {
  int position = -1;
  ExprId condition = ExprId::none;  ///< On which it runs at all
  ExprId extent = ExprId::none;     ///< If it ends early
  ExprId value = ExprId::none;      ///< If only that iteration is left
};

class LoopNarrower {
 public:
  /// The accumulators take their identity outside the loop at `first`.
  constexpr LoopNarrower(ScheduleState& state, const LoopNest& nest, int first)
      : predicate(nest.formula.predicate), state_(state), program_(state.program), nest_(nest) {
    if (predicate == ExprId::none || nest.intrinsic_depth >= 0 || nest.tensor_core_depth >= 0 ||
        !nest.crossed.empty()) {
      return;
    }
    conjuncts_ = conjuncts_of(program_, predicate);
    for (int i = 0; i < nest.loops.size() && nest.loops[i].kind != LoopKind::vectorized; ++i) {
      if (i >= first && nest.loops[i].kind == LoopKind::serial) {
        narrow(i);
      }
    }
  }

  Vector<NarrowLoop> loops;
  ExprId predicate;  ///< What is left to test in the innermost loop

  /// Whether each term goes to a few accumulators among many.
  constexpr bool scatters() const {
    bool does = false;
    for (const NarrowLoop& loop : loops) {
      does = does || loop.value != ExprId::none;
    }
    return does;
  }

  /// The position of the innermost loop that ends early, or -1.
  constexpr int last_from_data() const {
    int last = -1;
    for (const NarrowLoop& loop : loops) {
      last = loop.extent == ExprId::none ? last : loop.position;
    }
    return last;
  }

 private:
  constexpr void narrow(int position) {
    const NestLoop& loop = nest_.loops[position];
    for (int i = 0; i < conjuncts_.size(); ++i) {
      NarrowLoop narrow{position};
      if (loop.reduces) {
        narrow.extent = extent_within(conjuncts_[i], position);
      } else {
        narrow.value = solve_for(program_, conjuncts_[i], loop.var);
      }
      const ExprId data = loop.reduces ? narrow.extent : narrow.value;
      if (data == ExprId::none || !is_known_outside(data, position) || has_guests(position)) {
        continue;
      }
      narrow.condition = program_[data].reads ? is_read(i, position) : program_.boolean(true);
      if (narrow.condition == ExprId::none) {
        continue;
      }
      if (!loop.reduces) {
        narrow.condition = both(program_, narrow.condition, is_iteration(data, loop));
        drop_conjunct(i);
      }
      loops.push_back(narrow);
      return;
    }
  }

  constexpr bool is_known_outside(ExprId id, int position) const {
    return program_[id].last_var < nest_.loops[position].var;
  }

  /// A sliding window or a double buffer would miss the iterations that are dropped.
  constexpr bool has_guests(int position) const {
    bool has = false;
    for (int i = position; i < nest_.loops.size(); ++i) {
      has = has || state_.axes[nest_.loops[i].axis].attached_stages > 0;
    }
    return has;
  }

  constexpr ExprId is_iteration(ExprId value, const NestLoop& loop) const {
    return both(program_, at_most(program_, program_.index(0), value),
                less(program_, value, loop.extent));
  }

  constexpr void drop_conjunct(int position) {
    conjuncts_.erase(position);
    predicate = program_.boolean(true);
    for (const ExprId condition : conjuncts_) {
      predicate = both(program_, predicate, condition);
    }
  }

  /// What an index is in the first iteration of the loops from `position` inwards, if it only grows
  /// with them; otherwise none.
  constexpr ExprId least_of(ExprId index, int position) const {
    Linear sum = linear(program_, index);
    for (int i = sum.terms.size() - 1; i >= 0; --i) {
      if (!is_known_outside(sum.terms[i].expr, position)) {
        const Operand term = sum.take(i);
        if (term.scale < 0 || program_[term.expr].op != Op::variable) {
          return ExprId::none;
        }
      }
    }
    return sum.to_expr(program_);
  }

  constexpr ExprId extent_within(ExprId condition, int position) const {
    if (!is_limit_from_data(program_, condition)) {
      return ExprId::none;
    }
    const NestLoop& loop = nest_.loops[position];
    const ExprId least = least_of(program_[condition].lhs(), position);
    const Linear sum = linear(program_, program_[condition].lhs());
    for (const Operand& term : sum.terms) {
      if (term.expr == program_.use(loop.var) && least != ExprId::none) {
        const ExprId room = sub(program_, program_[condition].rhs(), least);
        return minimum(program_, loop.extent, divide_up(program_, room, term.scale));
      }
    }
    return ExprId::none;
  }

  /// Whether the first iteration of the loops from `position` inwards comes to that conjunct. None
  /// unless no iteration does otherwise.
  constexpr ExprId is_read(int conjunct, int position) const {
    ExprId is = program_.boolean(true);
    for (int i = position; i < nest_.loops.size() && is != ExprId::none; ++i) {
      is = with_bound(is, less(program_, program_.index(0), nest_.loops[i].extent), position);
    }
    for (const NestGuard& guard : nest_.guards) {
      if (guard.depth > position && !guard.pads) {
        is = with_bound(is, guard.condition, position);
      }
    }
    for (int i = 0; i < conjunct; ++i) {
      is = with_bound(is, conjuncts_[i], position);
    }
    return is;
  }

  /// `known`, and `condition` in that first iteration. None if it could hold only in a later one.
  constexpr ExprId with_bound(ExprId known, ExprId condition, int position) const {
    if (known == ExprId::none || is_known_outside(condition, position)) {
      return known == ExprId::none ? known : both(program_, known, condition);
    }
    const ExprNode& node = program_[condition];
    if (node.op != Op::less || program_[node.lhs()].type != Type::index) {
      return ExprId::none;
    }
    const ExprId excess = least_of(sub(program_, node.lhs(), node.rhs()), position);
    return excess == ExprId::none
               ? excess
               : both(program_, known, less(program_, excess, program_.index(0)));
  }

  const ScheduleState& state_;
  Program& program_;
  const LoopNest& nest_;
  Vector<ExprId> conjuncts_;
};

}  // namespace weft::detail
