// Reducers: how a reduction combines values, and what it starts from.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/ir/literal.hpp>

namespace weft::detail {

/// How a tuple of terms is merged into a tuple of accumulators, as expressions in variables that
/// stand for both. It is TVM's `CommReducer`, but may also be an ordered fold.
struct Reducer {
  Vector<VarId> left;     ///< The accumulators
  Vector<VarId> right;    ///< The terms
  Vector<ExprId> merged;  ///< In terms of `left` and `right`
  Vector<ExprId> identity;
  /// Of a reducer over a value and its position: a simpler `merged`, for where the accumulators
  /// start from the first term and the positions ascend. Its formula for the value holds in any
  /// order.
  Vector<ExprId> merged_in_order;
  /// True of a fold. Any other reducer is commutative and associative, and can merge two partial
  /// results as it does terms.
  bool is_ordered = false;
  bool scatters = false;  ///< It has a `scatter_to`, and so its loops start in a scatter's order.
  const char* name = "reduce";  ///< Ends the name of a stage that is made for it.

  /// Each returns the value that stands for it in `merged`.
  constexpr ExprId add_accumulator(Program& program, ExprId start) {
    identity.push_back(start);
    left.push_back(program.add_var({.name = {"left"}, .type = program[start].type}));
    return program.use(left.back());
  }

  constexpr ExprId add_term(Program& program, Type type) {
    right.push_back(program.add_var({.name = {"right"}, .type = type}));
    return program.use(right.back());
  }

  /// Whether the accumulator at `position` is a plain sum of floats, which no other depends on.
  /// Only such a sum can be compensated (lower/nest/reductions/long_sums.hpp).
  constexpr bool sums_floats(const Program& program, int position) const {
    if (is_ordered || program[merged[position]].type != Type::float32 ||
        program[merged[position]].op != Op::add) {
      return false;
    }
    const auto is = [&](ExprId id, VarId var) {
      return program[id].op == Op::variable && program[id].var() == var;
    };
    const ExprNode& sum = program[merged[position]];
    bool is_plain = (is(sum.lhs(), left[position]) && is(sum.rhs(), right[position])) ||
                    (is(sum.lhs(), right[position]) && is(sum.rhs(), left[position]));
    IdMap<ExprId, bool> seen;
    const auto uses_sum = [&](const auto& self, ExprId id) -> bool {
      if (seen.get(id)) {
        return false;
      }
      seen.set(id, true);
      bool found = is(id, left[position]) || is(id, right[position]);
      for (const Operand& operand : program[id].operands) {
        found = found || self(self, operand.expr);
      }
      return found;
    };
    for (int i = 0; i < merged.size(); ++i) {
      is_plain = is_plain && (i == position || !uses_sum(uses_sum, merged[i]));
    }
    return is_plain;
  }

  /// The simpler formula spares an extremum the wait for the comparison of positions.
  constexpr Vector<ExprId> merge(Program& program, const Vector<ExprId>& accumulators,
                                 const Vector<ExprId>& terms) const {
    if (merged_in_order.empty()) {
      return apply(program, merged, accumulators, terms);
    }
    return apply(program, {merged_in_order[0], merged[1]}, accumulators, terms);
  }

  /// `formulas` is `merged` or `merged_in_order`.
  constexpr Vector<ExprId> apply(Program& program, const Vector<ExprId>& formulas,
                                 const Vector<ExprId>& accumulators,
                                 const Vector<ExprId>& terms) const {
    Substitution substitute(program);
    for (int i = 0; i < left.size(); ++i) {
      substitute.bind(left[i], accumulators[i]);
    }
    for (int i = 0; i < right.size(); ++i) {
      substitute.bind(right[i], terms[i]);
    }
    Vector<ExprId> results;
    for (const ExprId value : formulas) {
      results.push_back(substitute(value));
    }
    return results;
  }
};

/// The reductions that have names.
enum class Reduction : std::uint8_t { sum, prod, max, min, any, all, argmax, argmin };

constexpr bool finds_position(Reduction reduction) {
  return reduction == Reduction::argmax || reduction == Reduction::argmin;
}

constexpr const char* name_of(Reduction reduction) {
  constexpr const char* names[] = {"sum",        "prod",       "reduce_max", "reduce_min",
                                   "reduce_any", "reduce_all", "argmax",     "argmin"};
  return names[static_cast<int>(reduction)];
}

/// Reduces pairs of a value and its position. A NaN beats any number, and the lower position wins
/// a tie. With no terms, the position is the greatest there is.
constexpr Reducer position_reducer(Program& program, Type type, bool finds_least) {
  Reducer reducer;
  reducer.name = finds_least ? "argmin" : "argmax";
  const ExprId best =
      reducer.add_accumulator(program, program.constant(type, extreme_of(type, finds_least)));
  const ExprId best_at = reducer.add_accumulator(program, program.constant(Type::int64, INT64_MAX));
  const ExprId next = reducer.add_term(program, type);
  const ExprId next_at = reducer.add_term(program, Type::int64);
  const auto holds = [&](ExprId a, ExprId b) {  // Whether `a` is at least as good as `b`
    const ExprId ordered = finds_least ? at_most(program, a, b) : at_most(program, b, a);
    if (!is_float(type)) {
      return ordered;
    }
    const ExprId is_nan = binary(program, Op::not_equal, a, a);
    return logical(program, Op::logical_or, ordered, is_nan, Guarding::no);
  };
  const ExprId beats = logical_not(program, holds(best, next));
  const ExprId breaks_tie =
      logical(program, Op::logical_or, beats, less(program, next_at, best_at), Guarding::no);
  const ExprId wins =
      logical(program, Op::logical_and, holds(next, best), breaks_tie, Guarding::no);
  reducer.merged.push_back(choose(program, wins, next, best, Guarding::no));
  reducer.merged.push_back(choose(program, wins, next_at, best_at, Guarding::no));
  reducer.merged_in_order.push_back(choose(program, beats, next, best, Guarding::no));
  reducer.merged_in_order.push_back(choose(program, beats, next_at, best_at, Guarding::no));
  return reducer;
}

constexpr Reducer make_reducer(Program& program, Reduction reduction, Type type) {
  if (finds_position(reduction)) {
    return position_reducer(program, type, reduction == Reduction::argmin);
  }
  constexpr Op ops[] = {Op::add, Op::mul, Op::max, Op::min, Op::logical_or, Op::logical_and};
  const Op op = ops[static_cast<int>(reduction)];
  std::int64_t identity = op == Op::logical_and ? 1 : 0;
  if (op == Op::mul) {
    identity = Literal(1).as(type).bits;
  } else if (op == Op::max || op == Op::min) {
    identity = extreme_of(type, op == Op::min);
  }
  Reducer reducer;
  reducer.name = name_of(reduction);
  const ExprId accumulator = reducer.add_accumulator(program, program.constant(type, identity));
  const ExprId term = reducer.add_term(program, type);
  reducer.merged.push_back(is_lazy(op) ? logical(program, op, accumulator, term, Guarding::no)
                                       : binary(program, op, accumulator, term));
  return reducer;
}

}  // namespace weft::detail
