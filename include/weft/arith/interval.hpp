// Symbolic interval analysis: bounds an index as the relaxed variables run over their ranges, in
// terms of the other variables.
//
//   xo * 8 + xi + 1, with 0 <= xi <= 7 relaxed  →  [xo * 8 + 1, xo * 8 + 8]
//
// An interval may be too wide or have an unknown end, but it always holds every value.
#pragma once

#include <cstdint>

#include <weft/arith/linear.hpp>
#include <weft/arith/prove.hpp>
#include <weft/arith/simplify.hpp>

namespace weft::detail {

enum class Side : std::uint8_t { lower, upper };

constexpr Side opposite(Side side) { return side == Side::lower ? Side::upper : Side::lower; }

/// Both ends are included; an end that is `none` is unknown. The ends are simplified sums, so their
/// alignment shows in their scales: `xo * 8` is a multiple of 8.
struct Interval {
  ExprId min = ExprId::none;
  ExprId max = ExprId::none;
};

/// How many values the interval holds; zero or less if it is empty.
constexpr ExprId extent_of(Program& program, const Interval& interval) {
  Linear extent = difference(program, interval.max, interval.min);
  extent.add_constant(1);
  return extent.to_expr(program);
}

/// Bounds indices in terms of what is not relaxed. Data from memory is always relaxed.
class IntervalAnalysis {
 public:
  constexpr explicit IntervalAnalysis(Program& program) : program_(program) {}

  /// Requires: nothing has been bounded yet.
  constexpr void relax(VarId var) {
    relaxed_.push_back(var);
    oldest_ = oldest_ == VarId::none || var < oldest_ ? var : oldest_;
  }

  /// Relaxes all but the parameters.
  constexpr void relax_all() {
    all_ = true;
    oldest_ = static_cast<VarId>(1);
  }

  /// Narrows later bounds to where `condition` has the value `truth`.
  constexpr void assume(ExprId condition, bool truth = true) {
    int parts_left = max_parts;
    assume_parts(condition, truth, parts_left);
  }

  /// The indices assumed to be at least zero.
  constexpr const Vector<ExprId>& facts() const { return facts_; }

  /// Keeps the first `count` facts.
  constexpr void forget(int count) { facts_.truncate(count); }

  /// Whether `a + margin <= b` follows from the ranges of the variables and at most one fact.
  constexpr bool proves_at_most(ExprId a, ExprId b, std::int64_t margin = 0, int level = 0) const {
    if (const ExprNode& node = program_[a]; node.op == Op::max && level < shallow) {
      return proves_at_most(node.lhs(), b, margin, level + 1) &&
             proves_at_most(node.rhs(), b, margin, level + 1);
    }
    if (const ExprNode& node = program_[b]; node.op == Op::min && level < shallow) {
      return proves_at_most(a, node.lhs(), margin, level + 1) &&
             proves_at_most(a, node.rhs(), margin, level + 1);
    }
    bool proved = detail::proves_at_most(program_, a, b, margin);
    for (int i = facts_.size() - 1; i >= 0 && !proved; --i) {
      Linear excess = difference(program_, a, b);
      excess.add(program_, facts_[i]);
      proved = Prover(program_, -margin).greatest(excess) <= -margin;
    }
    return proved;
  }

  /// One end of the union of two intervals: the lesser of two lower bounds or the greater of two
  /// upper ones, simplified by the facts.
  constexpr ExprId outermost(ExprId a, ExprId b, Side side) {
    const ExprId low = side == Side::lower ? a : b;
    const ExprId high = side == Side::lower ? b : a;
    if (a == b || proves_at_most(low, high)) {
      return a;
    }
    return proves_at_most(high, low) ? b : looser(a, b, side);
  }

  /// Whether `id` depends on a relaxed variable or on memory.
  constexpr bool varies(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.reads || oldest_ == VarId::none || node.last_var < oldest_) {
      return node.reads;
    }
    if (all_ || relaxed_.contains(node.last_var)) {
      return !all_ || node.has_locals;
    }
    if (node.depth >= shallow && is_fixed_.get(id)) {
      return false;
    }
    for (const Operand& operand : node.operands) {
      if (varies(operand.expr)) {
        return true;
      }
    }
    if (node.depth >= shallow) {
      is_fixed_.set(id, true);
    }
    return false;
  }

  constexpr Interval interval(ExprId id) {
    return {bound(id, Side::lower), bound(id, Side::upper)};
  }

  constexpr ExprId bound(ExprId id, Side side) {
    if (id == ExprId::none || !varies(id)) {
      return id;
    }
    // A product asks for both ends of both factors, which would double the work at each level.
    const bool is_memoized = facts_.empty() && program_[id].op == Op::mul;
    IdMap<ExprId, ExprId>& memo = side == Side::lower ? lower_products_ : upper_products_;
    if (is_memoized && memo.get(id) != ExprId::none) {
      return memo.get(id);
    }
    Linear sum = linear(program_, id);
    const ExprId result = bound_sum(sum, side);
    if (is_memoized) {
      memo.set(id, result);
    }
    return result;
  }

 private:
  constexpr void assume_parts(ExprId condition, bool truth, int& parts_left) {
    const ExprNode& node = program_[condition];
    if (--parts_left < 0) {
      return;
    }
    if (node.op == Op::logical_not) {
      assume_parts(node.value(), !truth, parts_left);
    } else if (node.op == (truth ? Op::logical_and : Op::logical_or)) {
      assume_parts(node.lhs(), truth, parts_left);
      assume_parts(node.rhs(), truth, parts_left);
    } else if (is_comparison(node.op) && is_integer(program_[node.lhs()].type) &&
               program_[node.lhs()].type != Type::uint64) {
      const Linear gap = difference(program_, convert(program_, Type::index, node.rhs()),
                                    convert(program_, Type::index, node.lhs()));
      if (!gap.overflowed && magnitude({gap.offset, gap.offset}) < plus_infinity - 1) {
        assume_gap(node.op, gap.to_expr(program_), truth);
      }
    }
  }

  /// A fact about `floormod(x, c)` is also one about `floordiv(x, c)`.
  constexpr void add_fact(ExprId fact) {
    facts_.push_back(fact);
    Linear sum = linear(program_, fact);
    if (sum.terms.empty()) {
      return;
    }
    const Operand term = sum.take(sum.terms.size() - 1);
    const ExprNode& node = program_[term.expr];
    if (node.op == Op::floor_mod && rules::positive_divisor(program_, node.rhs()) != 0) {
      const ExprId quotient = binary(program_, Op::floor_div, node.lhs(), node.rhs());
      sum.add(program_, sub(program_, node.lhs(), mul(program_, quotient, node.rhs())), term.scale);
      facts_.push_back(sum.to_expr(program_));
    }
  }

  /// `gap` is the right side of a comparison less its left.
  constexpr void assume_gap(Op op, ExprId gap, bool truth) {
    if (op == Op::less || op == Op::less_equal) {
      const std::int64_t margin = (op == Op::less) == truth ? -1 : 0;
      add_fact(affine(program_, gap, truth ? 1 : -1, margin));
      return;
    }
    for (const ExprId signed_gap : {gap, negate(program_, gap)}) {
      if ((op == Op::equal) == truth) {
        add_fact(signed_gap);
      } else if (proves_at_most(program_.index(0), signed_gap)) {
        add_fact(plus(program_, signed_gap, -1));
      }
    }
  }

  constexpr int last_varying(const Linear& sum) {
    int position = sum.terms.size() - 1;
    while (position >= 0 && !varies(sum.terms[position].expr)) {
      --position;
    }
    return position;
  }

  /// Replaces the last varying term by a limit on it until none varies, so that terms can cancel.
  constexpr ExprId bound_sum(Linear& sum, Side side) {
    for (int position = last_varying(sum); position >= 0; position = last_varying(sum)) {
      const Operand term = sum.take(position);
      const Side term_side = term.scale > 0 ? side : opposite(side);
      const ExprNode& node = program_[term.expr];
      if ((node.op == Op::min || node.op == Op::max) && !is_constrained(term.expr)) {
        return bound_min_max(sum, term.scale, node, side);
      }
      if (node.op == Op::floor_div && last_varying(sum) >= 0 && divides(node.rhs(), term.scale)) {
        return bound_multiple(sum, term, side);
      }
      const ExprId limit = constrain(term.expr, term_side, limit_of(node, term_side));
      if (limit == ExprId::none) {
        return limit;
      }
      sum.add(program_, limit, term.scale);
    }
    return sum.overflowed ? ExprId::none : sum.to_expr(program_);
  }

  /// Splits into cases: `rest + scale * min(a, b)` is one of two sums, and likewise `max`.
  constexpr ExprId bound_min_max(Linear& rest, std::int64_t scale, const ExprNode& node,
                                 Side side) {
    if (++case_splits_ > max_case_splits) {
      return ExprId::none;
    }
    Linear other = rest;
    rest.add(program_, node.lhs(), scale);
    other.add(program_, node.rhs(), scale);
    const ExprId a = bound_sum(rest, side);
    const ExprId b = bound_sum(other, side);
    const bool is_min = (node.op == Op::min) == (scale > 0);
    return is_min == (side == Side::upper) ? tighter(a, b, side) : looser(a, b, side);
  }

  constexpr bool divides(ExprId divisor, std::int64_t number) const {
    const std::int64_t value = rules::positive_divisor(program_, divisor);
    return value != 0 && number % value == 0;
  }

  /// `c * floordiv(x, c)` is within `c` of `x`, whose terms may cancel against those of `rest`.
  constexpr ExprId bound_multiple(Linear& rest, const Operand& term, Side side) {
    if (++case_splits_ > max_case_splits) {
      return ExprId::none;
    }
    const ExprNode& quotient = program_[term.expr];
    const std::int64_t divisor = program_[quotient.rhs()].bits();
    const Side term_side = term.scale > 0 ? side : opposite(side);
    Linear cancelling = rest;
    cancelling.add(program_,
                   plus(program_, quotient.lhs(), term_side == Side::upper ? 0 : 1 - divisor),
                   term.scale / divisor);
    const ExprId together = bound_sum(cancelling, side);
    const ExprId limit = constrain(term.expr, term_side, limit_of(quotient, term_side));
    if (limit == ExprId::none) {
      return together;
    }
    rest.add(program_, limit, term.scale);
    return tighter(together, bound_sum(rest, side), side);
  }

  constexpr ExprId tighter(ExprId a, ExprId b, Side side) {
    if (a == ExprId::none || b == ExprId::none) {
      return a == ExprId::none ? b : a;
    }
    return binary(program_, side == Side::upper ? Op::min : Op::max, a, b);
  }

  constexpr ExprId looser(ExprId a, ExprId b, Side side) {
    return a == ExprId::none || b == ExprId::none ? ExprId::none : tighter(a, b, opposite(side));
  }

  /// If `term` is the last varying term of `fact`, its scale there, with the other terms in `rest`.
  constexpr std::int64_t scale_in(ExprId fact, ExprId term, Linear& rest) {
    rest.add(program_, fact);
    const int position = last_varying(rest);
    return position >= 0 && rest.terms[position].expr == term ? rest.take(position).scale : 0;
  }

  constexpr bool is_constrained(ExprId term) {
    for (const ExprId fact : facts_) {
      Linear rest;
      if (scale_in(fact, term, rest) != 0) {
        return true;
      }
    }
    return false;
  }

  /// `limit`, improved by each fact `scale * term + rest >= 0`. A fact such as
  /// `x - 4 * floordiv(x, 4) >= 0` gives back its own term, which would be replaced without end.
  constexpr ExprId constrain(ExprId term, Side side, ExprId limit) {
    for (const ExprId fact : facts_) {
      Linear rest;
      const std::int64_t scale = scale_in(fact, term, rest);
      if (scale == 0 || (scale < 0) != (side == Side::upper) || ++case_splits_ > max_case_splits) {
        continue;
      }
      const ExprId quotient =
          divide_down(program_, rest.to_expr(program_), scale < 0 ? -scale : scale);
      const ExprId end = scale < 0 ? quotient : negate(program_, quotient);
      Linear others;
      if (scale_in(end, term, others) == 0) {
        limit = tighter(limit, end, side);
      }
    }
    return limit;
  }

  /// A limit on one term. It may mention older relaxed variables.
  constexpr ExprId limit_of(const ExprNode& node, Side side) {
    const bool affordable = node.depth < shallow || ++case_splits_ <= max_case_splits;
    const ExprId limit = affordable ? symbolic_limit(node, side) : ExprId::none;
    const std::int64_t end = side == Side::lower ? node.range.min : node.range.max;
    if (limit != ExprId::none || end == plus_infinity || end == minus_infinity) {
      return limit;
    }
    return program_.index(end);
  }

  /// Whether `part` takes all its values: its divisors are fixed, and no fact narrows the loop.
  constexpr bool covers_fused_loop(const ExprNode& part) {
    return part.op == Op::variable || (!varies(part.rhs()) && !is_constrained(part.lhs()) &&
                                       covers_fused_loop(program_[part.lhs()]));
  }

  constexpr ExprId symbolic_limit(const ExprNode& node, Side side) {
    switch (node.op) {
      case Op::variable:
        return side == Side::lower ? program_[node.var()].min : program_[node.var()].max;
      case Op::min:
      case Op::max: {
        Linear nothing;
        return bound_min_max(nothing, 1, node, side);
      }
      case Op::select:
        return looser(bound_where(node.condition(), true, node.if_true(), side),
                      bound_where(node.condition(), false, node.if_false(), side), side);
      case Op::mul:
        return product_limit(node, side);
      case Op::div:
      case Op::floor_div:
      case Op::mod:
      case Op::floor_mod:
        return division_limit(node, side);
      default:
        return ExprId::none;
    }
  }

  constexpr ExprId bound_where(ExprId condition, bool truth, ExprId id, Side side) {
    if (++case_splits_ > max_case_splits) {
      return ExprId::none;
    }
    const int known = facts_.size();
    assume(condition, truth);
    const ExprId result = bound(id, side);
    forget(known);
    return result;
  }

  constexpr ExprId product_limit(const ExprNode& node, Side side) {
    const Interval a = interval(node.lhs());
    const Interval b = interval(node.rhs());
    if (a.min == ExprId::none || a.max == ExprId::none || b.min == ExprId::none ||
        b.max == ExprId::none) {
      return ExprId::none;
    }
    if (proves_nonnegative(program_, a.min) && proves_nonnegative(program_, b.min)) {
      return side == Side::lower ? mul(program_, a.min, b.min) : mul(program_, a.max, b.max);
    }
    return looser(looser(mul(program_, a.min, b.min), mul(program_, a.min, b.max), side),
                  looser(mul(program_, a.max, b.min), mul(program_, a.max, b.max), side), side);
  }

  constexpr ExprId division_limit(const ExprNode& node, Side side) {
    const FusedExtent extent = node.costly ? fused_extent(program_, node) : FusedExtent{};
    if (extent.scale != 0 && covers_fused_loop(node)) {
      Linear limit;
      if (side == Side::upper) {
        limit.add_greatest_below(program_, extent, 1);
      }
      return limit.to_expr(program_);
    }
    const bool is_quotient = node.op == Op::div || node.op == Op::floor_div;
    return is_quotient ? quotient_limit(node, side) : remainder_limit(node, side);
  }

  constexpr ExprId quotient_limit(const ExprNode& node, Side side) {
    const bool is_increasing = proves_nonnegative(program_, node.rhs());
    if (!varies(node.rhs()) && (is_increasing || program_[node.rhs()].range.max <= 0)) {
      const ExprId end = bound(node.lhs(), is_increasing ? side : opposite(side));
      return end == ExprId::none ? end : binary(program_, node.op, end, node.rhs());
    }
    // A quotient is no further from zero than its numerator.
    const ExprId same = looser(bound(node.lhs(), side), program_.index(0), side);
    if (is_increasing) {
      return same;
    }
    const ExprId other = bound(node.lhs(), opposite(side));
    return other == ExprId::none ? other : looser(same, negate(program_, other), side);
  }

  /// A remainder lies between zero and its divisor if it rounds down, or its numerator if not.
  constexpr ExprId remainder_limit(const ExprNode& node, Side side) {
    const ExprId zero = program_.index(0);
    const bool positive_divisor = proves_nonnegative(program_, node.rhs());
    const bool upper = side == Side::upper;
    if (node.op == Op::floor_mod && !upper && positive_divisor) {
      return zero;
    }
    ExprId by_divisor = ExprId::none;
    if (node.op == Op::floor_mod || positive_divisor) {
      const ExprId end = bound(node.rhs(), node.op == Op::mod ? Side::upper : side);
      const std::int64_t sign = node.op == Op::mod && !upper ? -1 : 1;
      if (end != ExprId::none) {
        by_divisor = affine(program_, end, sign, upper ? -1 : 1);
      }
    } else if (program_[node.rhs()].op == Op::constant) {
      by_divisor = program_.index(upper ? node.range.max : node.range.min);
    }
    ExprId by_numerator = ExprId::none;
    if (node.op == Op::mod || (upper && proves_nonnegative(program_, node.lhs()))) {
      by_numerator = bound(node.lhs(), side);
    }
    // Whole rows of a fused loop reach every remainder, and a constant bound keeps rows constant.
    if (upper && by_numerator != ExprId::none && program_[node.rhs()].op == Op::constant &&
        binary(program_, Op::floor_mod, by_numerator, node.rhs()) == by_divisor) {
      by_numerator = ExprId::none;
    }
    return looser(tighter(by_divisor, by_numerator, side), zero, side);
  }

  /// Each case split doubles the work. Past this many, the answer is "unknown", which every caller
  /// must allow for.
  static constexpr int max_case_splits = 4096;

  /// How many nodes of one condition `assume` looks at. Ignoring the rest only loosens bounds.
  static constexpr int max_parts = 512;

  Program& program_;
  Vector<VarId> relaxed_;
  VarId oldest_ = VarId::none;
  bool all_ = false;
  Vector<ExprId> facts_;
  int case_splits_ = 0;
  IdMap<ExprId, bool> is_fixed_;  ///< The deep nodes that are known not to vary
  IdMap<ExprId, ExprId> lower_products_;
  IdMap<ExprId, ExprId> upper_products_;
};

}  // namespace weft::detail
