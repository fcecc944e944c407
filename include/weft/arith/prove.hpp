// Proves inequalities between indices from the ranges of their variables, by eliminating one
// variable at a time. To show that `a <= b`, it looks for an upper bound of `a - b` that is at most
// 0:
//
//   with j <= i and i <= n - 1:    j - n  →  i - n  →  -1,    so j < n
//
// Each step can only raise the sum, so a proof is sound. A true inequality may have no proof.
#pragma once

#include <cstdint>

#include <weft/arith/linear.hpp>
#include <weft/support/integer.hpp>

namespace weft::detail {

/// Finds a constant that a sum never exceeds. It replaces the last term by a bound on it until no
/// term is left. A variable's limits mention only older variables, so this ends, and terms cancel
/// on the way: with `i <= n - 1`, `i - n` becomes `-1`.
class Prover {
 public:
  /// The search stops as soon as it has a bound of at most `enough`.
  constexpr Prover(const Program& program, std::int64_t enough)
      : program_(program), enough_(enough) {}

  /// Consumes `sum`.
  constexpr std::int64_t greatest(Linear& sum) {
    while (!sum.overflowed && !sum.terms.empty()) {
      const Operand term = sum.terms.take_last();
      const ExprNode& node = program_[term.expr];
      if (node.op == Op::variable) {
        const ExprId limit = term.scale > 0 ? program_[node.var()].max : program_[node.var()].min;
        if (limit == ExprId::none) {
          return plus_infinity;
        }
        sum.add(program_, limit, term.scale);
      } else if (fuel_ > 0 && (node.op == Op::min || node.op == Op::max)) {
        return bound_min_max(sum, term, node);
      } else if (fuel_ > 0 && node.op == Op::select) {
        return bound_cases(sum, term.scale, &node.operands[1], false);
      } else if (fuel_ > 0 && node.op == Op::floor_div && positive_constant(node.rhs())) {
        return bound_quotient(sum, term.scale, node);
      } else if (node.costly && fuel_ > 0 && term.scale > 0 && is_division(node.op)) {
        return bound_division(sum, term.scale, node);
      } else {
        add_range(sum, term.scale, node);
        if (sum.offset == plus_infinity) {
          return plus_infinity;
        }
      }
    }
    return sum.overflowed ? plus_infinity : sum.offset;
  }

 private:
  constexpr bool positive_constant(ExprId id) const {
    return program_[id].op == Op::constant && program_[id].bits() > 0;
  }

  /// Adds the most that `scale * node` can be, by its constant range.
  static constexpr void add_range(Linear& rest, std::int64_t scale, const ExprNode& node) {
    const std::int64_t end = scale > 0 ? node.range.max : node.range.min;
    rest.offset = accumulate_end(rest.offset, scale, end, plus_infinity);
  }

  /// `rest + scale * node`, for a positive `scale` and a division by what is not a constant. The
  /// symbolic attempt has fuel of its own, so that it cannot starve the proof around it.
  constexpr std::int64_t bound_division(Linear& rest, std::int64_t scale, const ExprNode& node) {
    std::int64_t symbolic = plus_infinity;
    if (const FusedExtent extent = fused_extent(program_, node); extent.scale != 0) {
      Linear relaxed = rest;
      relaxed.add_greatest_below(program_, extent, scale);
      symbolic = aside(enough_).greatest(relaxed);
    } else if (node.op == Op::floor_div && scale == 1 && rest.terms.empty() &&
               is_small_enough(rest.offset, node)) {
      symbolic = enough_;
    }
    add_range(rest, scale, node);
    if (symbolic <= enough_ || rest.offset == plus_infinity) {
      return symbolic;
    }
    return lesser(symbolic, greatest(rest));
  }

  /// `offset + floordiv(x, y) <= enough` if `y > 0` and `x < (enough - offset + 1) * y`. This
  /// bounds the number of blocks whose size is a share of the whole.
  constexpr bool is_small_enough(std::int64_t offset, const ExprNode& quotient) const {
    const std::int64_t margin = accumulate_end(1, -1, offset, plus_infinity);
    const std::int64_t too_many = accumulate_end(margin, 1, enough_, plus_infinity);
    if (too_many <= 0 || too_many == plus_infinity || program_[quotient.rhs()].range.min <= 0) {
      return false;
    }
    Linear excess = linear(program_, quotient.lhs());
    excess.add(program_, quotient.rhs(), -too_many);
    return aside(-1).greatest(excess) < 0;
  }

  /// A side proof gets a small share of the fuel, so that nested ones die out quickly.
  constexpr Prover aside(std::int64_t enough) const {
    constexpr int shares = 6;
    Prover prover(program_, enough);
    prover.fuel_ = fuel_ / shares;
    return prover;
  }

  /// Where one operand of `node` may be chosen, the choice is put off until a neighbour that needs
  /// both of its cases has been split, since each case may want another:
  /// `min(a + 4, b) - min(a, b)` is at most 4 by the first operand or by the second.
  constexpr std::int64_t bound_min_max(Linear& rest, const Operand& term, const ExprNode& node) {
    const bool either = (node.op == Op::min) == (term.scale > 0);
    if (either && !rest.terms.empty()) {
      const Operand next = rest.terms.back();
      const ExprNode& neighbour = program_[next.expr];
      if ((neighbour.op == Op::min || neighbour.op == Op::max) &&
          neighbour.last_var == node.last_var && needs_both_cases(neighbour, next.scale)) {
        rest.terms.back() = term;
        return bound_cases(rest, next.scale, neighbour.operands.first,
                           (neighbour.op == Op::min) == (next.scale > 0));
      }
    }
    return bound_cases(rest, term.scale, node.operands.first, either);
  }

  /// Of a `min` or a `max`, or of the other of those directly inside it, as in a clamp.
  constexpr bool needs_both_cases(const ExprNode& node, std::int64_t scale) const {
    const Op op = scale > 0 ? Op::max : Op::min;
    return node.op == op || program_[node.lhs()].op == op || program_[node.rhs()].op == op;
  }

  /// Splits `rest + scale * (one of two cases)`. With `either`, as for a `min`, the bound of
  /// each case holds for the whole; otherwise only the greater does.
  constexpr std::int64_t bound_cases(Linear& rest, std::int64_t scale, const Operand* cases,
                                     bool either) {
    --fuel_;
    Linear other = rest;
    rest.add(program_, cases[0].expr, scale);
    const std::int64_t first = greatest(rest);
    if (either ? first <= enough_ : first == plus_infinity) {
      return first;
    }
    other.add(program_, cases[1].expr, scale);
    const std::int64_t second = greatest(other);
    return either ? lesser(first, second) : greater(first, second);
  }

  /// `rest + scale * floordiv(x, c)`, by `x - c + 1 <= c * floordiv(x, c) <= x`.
  constexpr std::int64_t bound_quotient(Linear& rest, std::int64_t scale,
                                        const ExprNode& quotient) {
    --fuel_;
    const std::int64_t divisor = program_[quotient.rhs()].bits();
    const std::int64_t common = common_divisor(scale, divisor);
    rest.multiply(divisor / common);
    rest.add(program_, quotient.lhs(), scale / common);
    if (scale < 0) {
      rest.offset = accumulate_end(rest.offset, -scale / common, divisor - 1, plus_infinity);
    }
    const std::int64_t scaled = rest.offset == plus_infinity ? plus_infinity : greatest(rest);
    return scaled == plus_infinity ? scaled : floor_div(scaled, divisor / common);
  }

  const Program& program_;
  std::int64_t enough_;
  int fuel_ = 48;  ///< Case splits left. Each doubles the work; then constant ranges are used.
};

/// A constant that the index never exceeds, or `plus_infinity`.
constexpr std::int64_t greatest_value(const Program& program, ExprId id) {
  Linear sum = linear(program, id);
  return lesser(program[id].range.max, Prover(program, minus_infinity).greatest(sum));
}

/// Whether `a + margin <= b` always holds. False means only that no proof was found.
constexpr bool proves_at_most(const Program& program, ExprId a, ExprId b, std::int64_t margin = 0) {
  const Range& low = program[a].range;
  const Range& high = program[b].range;
  if (high.min != minus_infinity && low.max != plus_infinity && low.max + margin <= high.min) {
    return true;
  }
  if (low.min > high.max) {
    return false;
  }
  Linear excess = difference(program, a, b);
  return Prover(program, -margin).greatest(excess) <= -margin;
}

constexpr bool proves_less(const Program& program, ExprId a, ExprId b) {
  return proves_at_most(program, a, b, 1);
}

constexpr bool proves_nonnegative(Program& program, ExprId id) {
  return program[id].range.min >= 0 || proves_at_most(program, program.index(0), id);
}

}  // namespace weft::detail
