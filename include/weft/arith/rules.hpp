// The simplifier's rewrite rules for binary operations, and the table that orders them.
//
// Algebra is for the index type only. Indices never wrap (lower/checks/check_overflow.hpp), so the
// laws of the integers hold for them. Integer data wraps, so only its constants are folded, and
// floats are never touched. A rule may rely on a variable's range, which holds wherever the
// variable is in scope.
#pragma once

#include <cstdint>

#include <weft/arith/linear.hpp>
#include <weft/arith/prove.hpp>
#include <weft/support/integer.hpp>

namespace weft::detail {

/// `a op b`, simplified. Rules build their results with it.
constexpr ExprId binary(Program& program, Op op, ExprId a, ExprId b);

inline constexpr std::int64_t max_shift_count = 63;

/// `a op b` on 64-bit integers or truth values.
constexpr std::int64_t evaluate_integers(Op op, std::int64_t a, std::int64_t b) {
  switch (op) {
    case Op::add:
      return wrapping_add(a, b);
    case Op::sub:
      return wrapping_sub(a, b);
    case Op::mul:
      return wrapping_mul(a, b);
    case Op::div:
      return truncating_div(a, b);
    case Op::mod:
      return truncating_mod(a, b);
    case Op::floor_div:
      return floor_div(a, b);
    case Op::floor_mod:
      return floor_mod(a, b);
    case Op::min:
      return lesser(a, b);
    case Op::max:
      return greater(a, b);
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    case Op::bit_xor:
      return a ^ b;
    case Op::shift_left:
      return b < 0 || b > max_shift_count ? 0 : a << b;
    case Op::shift_right:
      return a >> (b < 0 || b > max_shift_count ? max_shift_count : b);
    case Op::less:
      return a < b ? 1 : 0;
    case Op::less_equal:
      return a <= b ? 1 : 0;
    case Op::equal:
      return a == b ? 1 : 0;
    default:
      return a != b ? 1 : 0;
  }
}

constexpr ExprId wrapped_constant(Program& program, Type type, std::int64_t value) {
  return program.constant(type, type == Type::boolean ? value : wrap(type, value));
}

namespace rules {

constexpr ExprId no_match = ExprId::none;

/// `b`'s value if it is a positive constant, otherwise 0.
constexpr std::int64_t positive_divisor(const Program& program, ExprId b) {
  const ExprNode& node = program[b];
  return node.op == Op::constant && node.bits() > 0 ? node.bits() : 0;
}

/// Collects like terms, so that they can cancel.
///
///   (2*x + 1) + (3*x - y)  →  5*x - y + 1
constexpr ExprId collect_terms(Program& program, Op op, ExprId a, ExprId b) {
  return add_scaled(program, a, b, op == Op::add ? 1 : -1);
}

/// Distributes a constant factor, so that the result stays a linear combination.
///
///   (2*x + 1) * 3  →  6*x + 3
constexpr ExprId scale_terms(Program& program, Op /*op*/, ExprId a, ExprId b) {
  if (program[a].op == Op::constant) {
    return affine(program, b, program[a].bits(), 0);
  }
  return program[b].op == Op::constant ? affine(program, a, program[b].bits(), 0) : no_match;
}

/// Folds constants, and wraps the result to its type as the kernel would.
///
///   int8(100) + int8(100)  →  int8(-56)
constexpr ExprId fold_constants(Program& program, Op op, ExprId a, ExprId b) {
  const ExprNode& lhs = program[a];
  const ExprNode& rhs = program[b];
  if (lhs.op != Op::constant || rhs.op != Op::constant) {
    return no_match;
  }
  if (lhs.type == Type::uint64 && (lhs.bits() < 0 || rhs.bits() < 0) && !is_ring_operation(op)) {
    return no_match;  // The upper half of its values is kept as negative numbers.
  }
  const std::int64_t value = evaluate_integers(op, lhs.bits(), rhs.bits());
  return wrapped_constant(program, is_comparison(op) ? Type::boolean : lhs.type, value);
}

/// Turns C's division into floor division, which the other rules are written for. The two agree
/// when neither operand is negative.
///
///   x / 4  →  floordiv(x, 4)        x % 4  →  floormod(x, 4)        if x >= 0
constexpr ExprId truncation_as_floor(Program& program, Op op, ExprId a, ExprId b) {
  if (!proves_nonnegative(program, b) || !proves_nonnegative(program, a)) {
    return no_match;
  }
  return binary(program, op == Op::div ? Op::floor_div : Op::floor_mod, a, b);
}

/// Splits `sum` into `factor * coarse + fine`, with as much as possible in `coarse`.
constexpr void split_at_factor(const Linear& sum, std::int64_t factor, Linear& coarse,
                               Linear& fine) {
  coarse.offset = floor_div(sum.offset, factor);
  fine.offset = floor_mod(sum.offset, factor);
  for (const Operand& term : sum.terms) {
    if (term.scale % factor == 0) {
      coarse.terms.push_back({term.expr, term.scale / factor});
    } else {
      fine.terms.push_back(term);
    }
  }
}

/// Takes multiples of the divisor out of the numerator. They shift the quotient by a whole number,
/// and leave the remainder as it is.
///
///   floordiv(8*x + y + 9, 4)  →  2*x + 2 + floordiv(y + 1, 4)
///   floormod(8*x + y + 9, 4)  →  floormod(y + 1, 4)
constexpr ExprId extract_multiples(Program& program, Op op, ExprId a, ExprId b) {
  const std::int64_t divisor = positive_divisor(program, b);
  if (divisor == 0) {
    return no_match;
  }
  Linear quotient;
  Linear rest;
  split_at_factor(linear(program, a), divisor, quotient, rest);
  if (quotient.terms.empty() && quotient.offset == 0) {
    return no_match;
  }
  const ExprId reduced = binary(program, op, rest.to_expr(program), b);
  if (op == Op::floor_mod) {
    return reduced;
  }
  quotient.add(program, reduced);
  return quotient.to_expr(program);
}

/// Removes a division whose quotient is the same over the numerator's whole range.
///
///   floordiv(x, 4)  →  2        floormod(x, 4)  →  x - 8        if 8 <= x < 12
///   floordiv(x, n)  →  0        floormod(x, n)  →  x            if 0 <= x < n
constexpr ExprId single_quotient(Program& program, Op op, ExprId a, ExprId b) {
  const std::int64_t divisor = positive_divisor(program, b);
  const Range& range = program[a].range;
  if (divisor == 0) {
    if (!proves_nonnegative(program, a) || !proves_less(program, a, b)) {
      return no_match;
    }
    return op == Op::floor_div ? program.index(0) : a;
  }
  const std::int64_t quotient = floor_div(range.min, divisor);
  if (magnitude(range) == plus_infinity || quotient != floor_div(range.max, divisor)) {
    return no_match;
  }
  return op == Op::floor_div ? program.index(quotient) : add_scaled(program, a, b, -quotient);
}

/// Cancels a factor that the divisor shares with some terms, if the others add up to less than it
/// and so can never carry into the quotient. A split loop leaves such sums.
///
///   floordiv(4*x + y, 8)  →  floordiv(x, 2)                if 0 <= y < 4
///   floormod(4*x + y, 8)  →  4*floormod(x, 2) + y          if 0 <= y < 4
constexpr ExprId cancel_common_factor(Program& program, Op op, ExprId a, ExprId b) {
  const std::int64_t divisor = positive_divisor(program, b);
  if (divisor == 0 || program[a].op != Op::affine) {
    return no_match;
  }
  const Linear sum = linear(program, a);
  for (const Operand& term : sum.terms) {
    const std::int64_t factor = common_divisor(term.scale, divisor);
    Linear coarse;
    Linear fine;
    if (factor == 1) {
      continue;
    }
    split_at_factor(sum, factor, coarse, fine);
    if (const Range range = fine.range(program); range.min >= 0 && range.max < factor) {
      const ExprId reduced =
          binary(program, op, coarse.to_expr(program), program.index(divisor / factor));
      fine.add(program, reduced, factor);
      return op == Op::floor_div ? reduced : fine.to_expr(program);
    }
  }
  return no_match;
}

/// Merges nested divisions by positive constants. Remainders merge only if the outer divisor
/// divides the inner one.
///
///   floordiv(floordiv(x, 4), 2)  →  floordiv(x, 8)
///   floormod(floormod(x, 8), 4)  →  floormod(x, 4)
constexpr ExprId merge_divisions(Program& program, Op op, ExprId a, ExprId b) {
  const ExprNode& inner = program[a];
  if (inner.op != op) {
    return no_match;
  }
  const std::int64_t first = positive_divisor(program, inner.rhs());
  const std::int64_t second = positive_divisor(program, b);
  const std::int64_t both = saturating_mul(first, second);
  if (both == 0 || both == plus_infinity) {
    return no_match;
  }
  if (op == Op::floor_div) {
    return binary(program, op, inner.lhs(), program.index(both));
  }
  return first % second == 0 ? binary(program, op, inner.lhs(), b) : no_match;
}

/// Removes a `min` or a `max` whose operands the prover can order, such as a needless clamp.
///
///   min(i, n - 1)  →  i        if i < n
constexpr ExprId choose_by_proof(Program& program, Op op, ExprId a, ExprId b) {
  if (a == b || proves_at_most(program, a, b)) {
    return op == Op::min ? a : b;
  }
  if (proves_at_most(program, b, a)) {
    return op == Op::min ? b : a;
  }
  return no_match;
}

/// Whether `id` is a float or 64 bits of data, clamped on one side at most. To add to that could
/// overflow, so its other clamp has to stay inside the sum.
constexpr bool is_unbounded_data(const Program& program, ExprId id) {
  const auto is_cast = [&](ExprId each) { return program[each].op == Op::cast; };
  const ExprNode& node = program[id];
  const bool is_half_clamped =
      class_of(node.op) == OpClass::extremum && (is_cast(node.lhs()) || is_cast(node.rhs()));
  return (is_cast(id) || is_half_clamped) && magnitude(node.range) == plus_infinity;
}

/// For `op(nested, other)`, where `nested` is `op(x, y) + rest`: if `other` makes one of `x + rest`
/// and `y + rest` redundant, the one that is left.
constexpr ExprId useful_alternative(Program& program, Op op, ExprId nested, ExprId other) {
  const ExprNode& outer = program[nested];
  const bool is_sum = outer.op == Op::affine;
  const ExprId choice = is_sum ? outer.operands[outer.operands.count - 1].expr : nested;
  const ExprNode& node = program[choice];
  if (node.op != op || (is_sum && outer.operands[outer.operands.count - 1].scale != 1)) {
    return no_match;
  }
  const ExprId rest = add_scaled(program, nested, choice, -1);
  const ExprId alternatives[] = {add_scaled(program, rest, node.lhs(), 1),
                                 add_scaled(program, rest, node.rhs(), 1)};
  for (int i = 0; i < 2; ++i) {
    const bool is_redundant = op == Op::max ? proves_at_most(program, alternatives[i], other)
                                            : proves_at_most(program, other, alternatives[i]);
    if (is_redundant && !(is_sum && is_unbounded_data(program, node.operands[1 - i].expr))) {
      return alternatives[1 - i];
    }
  }
  return no_match;
}

/// Drops an operand of a nested `min` or `max` that the outer one always beats. This keeps bounds
/// from growing along a chain of clamped stages.
///
///   min(min(x, 8) + 1, 4)  →  min(x + 1, 4)        since 4 <= 8 + 1
constexpr ExprId absorb_choice(Program& program, Op op, ExprId a, ExprId b) {
  if (const ExprId rest = useful_alternative(program, op, a, b); rest != no_match) {
    return binary(program, op, rest, b);
  }
  const ExprId rest = useful_alternative(program, op, b, a);
  return rest == no_match ? no_match : binary(program, op, a, rest);
}

/// Folds an inequality that the prover can decide, such as the guard of a split that is exact.
///
///   4*io + ii < 12  →  true        if io < 3 and ii < 4
constexpr ExprId compare_by_proof(Program& program, Op op, ExprId a, ExprId b) {
  const std::int64_t margin = op == Op::less ? 1 : 0;
  if (proves_at_most(program, a, b, margin)) {
    return program.boolean(true);
  }
  return proves_at_most(program, b, a, 1 - margin) ? program.boolean(false) : no_match;
}

/// Folds an equality between one node and itself, or between two that are strictly ordered.
///
///   x == x  →  true        i == n  →  false        if i < n
constexpr ExprId equate_by_proof(Program& program, Op op, ExprId a, ExprId b) {
  if (a == b) {
    return program.boolean(op == Op::equal);
  }
  const bool differ = proves_less(program, a, b) || proves_less(program, b, a);
  return differ ? program.boolean(op == Op::not_equal) : no_match;
}

}  // namespace rules

struct Rule {
  const char* idea;
  EnumSet<Op> ops;  ///< Those on which it is tried
  bool for_data;    ///< Holds for wrapping integers too.
  ExprId (*rewrite)(Program&, Op, ExprId, ExprId);
};

inline constexpr EnumSet<Op> truncating_divisions{Op::div, Op::mod};
inline constexpr EnumSet<Op> floor_divisions{Op::floor_div, Op::floor_mod};
inline constexpr EnumSet<Op> min_and_max{Op::min, Op::max};

/// The first rule that matches wins.
inline constexpr Rule rule_table[] = {
    {"(a*x + b) + (c*x + d) = (a + c)*x + b + d", {Op::add, Op::sub}, false, rules::collect_terms},
    {"(a*x + b) * c = a*c*x + b*c", {Op::mul}, false, rules::scale_terms},
    {"operations on constants", binary_ops, true, rules::fold_constants},
    {"x / y = floordiv(x, y) if neither is negative", truncating_divisions, false,
     rules::truncation_as_floor},
    {"floordiv(x, c) = q if q*c <= x < q*c + c", floor_divisions, false, rules::single_quotient},
    {"floordiv(c*x + y, c) = x + floordiv(y, c)", floor_divisions, false, rules::extract_multiples},
    {"floordiv(g*x + y, g*c) = floordiv(x, c) if 0 <= y < g", floor_divisions, false,
     rules::cancel_common_factor},
    {"floordiv(floordiv(x, a), b) = floordiv(x, a*b)", floor_divisions, false,
     rules::merge_divisions},
    {"min(x, y) = x if x <= y", min_and_max, false, rules::choose_by_proof},
    {"min(min(x, y) + r, z) = min(x + r, z) if z <= y + r", min_and_max, false,
     rules::absorb_choice},
    {"x < y is decided by proof", {Op::less, Op::less_equal}, false, rules::compare_by_proof},
    {"x == y is decided by proof", {Op::equal, Op::not_equal}, false, rules::equate_by_proof},
};

/// For each operation, the positions of its rules in the table. To search the table at each
/// operation would cost constant evaluation more than most rules do.
struct RulesByOp {
  static constexpr int op_count = sizeof(op_table::rows) / sizeof(op_table::rows[0]);
  static constexpr int rule_count = sizeof(rule_table) / sizeof(Rule);

  int counts[op_count]{};
  int positions[op_count][rule_count]{};

  constexpr RulesByOp() {
    for (int op = 0; op < op_count; ++op) {
      for (int position = 0; position < rule_count; ++position) {
        if (rule_table[position].ops.contains(op_table::rows[op].value)) {
          positions[op][counts[op]++] = position;
        }
      }
    }
  }
};

inline constexpr RulesByOp rules_by_op;

constexpr ExprId binary(Program& program, Op op, ExprId a, ExprId b) {
  const Type type = program[a].type;
  const int lanes = program[a].lanes;
  if (lanes == 1 && (type == Type::index || !is_float(type))) {
    const auto row = static_cast<int>(op);
    for (int i = 0; i < rules_by_op.counts[row]; ++i) {
      const int position = rules_by_op.positions[row][i];
      if (type == Type::index || rule_table[position].for_data) {
        const ExprId result = rule_table[position].rewrite(program, op, a, b);
        if (result != rules::no_match) {
          return result;
        }
      }
    }
  }
  const bool commutes = type == Type::index && (op == Op::mul || op == Op::min || op == Op::max);
  const bool swap = commutes && program[b].order < program[a].order;
  const Operand operands[] = {{swap ? b : a, 1}, {swap ? a : b, 1}};
  return program.intern(op, is_comparison(op) ? Type::boolean : type, lanes, 0, &operands[0], 2);
}

}  // namespace weft::detail
