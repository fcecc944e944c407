// The simplifier: constructors that simplify as they build, so that no pass has to run it.
//
//   select(true, a, b)  →  a        !!c  →  c        c && true  →  c
//
// Expressions have no side effects, so an operand may be dropped. The rules for binary operations
// are in rules.hpp.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/arith/linear.hpp>
#include <weft/arith/rules.hpp>
#include <weft/ir/visit.hpp>

namespace weft::detail {

/// Walks that keep no memo go no deeper than this, which keeps them linear on a long chain of
/// shared nodes.
inline constexpr int shallow = 8;

constexpr ExprId add(Program& p, ExprId a, ExprId b) { return binary(p, Op::add, a, b); }
constexpr ExprId sub(Program& p, ExprId a, ExprId b) { return binary(p, Op::sub, a, b); }
constexpr ExprId mul(Program& p, ExprId a, ExprId b) { return binary(p, Op::mul, a, b); }
constexpr ExprId minimum(Program& p, ExprId a, ExprId b) { return binary(p, Op::min, a, b); }
constexpr ExprId maximum(Program& p, ExprId a, ExprId b) { return binary(p, Op::max, a, b); }
constexpr ExprId less(Program& p, ExprId a, ExprId b) { return binary(p, Op::less, a, b); }
constexpr ExprId at_most(Program& p, ExprId a, ExprId b) { return binary(p, Op::less_equal, a, b); }
constexpr ExprId equal(Program& p, ExprId a, ExprId b) { return binary(p, Op::equal, a, b); }

constexpr ExprId divide_down(Program& program, ExprId a, std::int64_t divisor) {
  return divisor == 1 ? a : binary(program, Op::floor_div, a, program.index(divisor));
}

constexpr ExprId divide_up(Program& program, ExprId a, std::int64_t divisor) {
  return divide_down(program, plus(program, a, divisor - 1), divisor);
}

constexpr ExprId at_least_zero(Program& program, ExprId id) {
  return program[id].range.min >= 0 ? id : maximum(program, id, program.index(0));
}

constexpr ExprId negate(Program& program, ExprId id) {
  const ExprNode& node = program[id];
  if (node.type == Type::index) {
    return affine(program, id, -1, 0);
  }
  if (node.op == Op::constant && is_integer(node.type)) {
    return sub(program, program.constant(node.type, 0), id);
  }
  return program.make(Op::negate, node.type, node.lanes, {id});
}

constexpr ExprId logical_not(Program& program, ExprId id) {
  const ExprNode& node = program[id];
  if (node.op == Op::constant) {
    return program.boolean(node.bits() == 0);
  }
  if (node.op == Op::logical_not) {
    return node.value();
  }
  return program.make(Op::logical_not, Type::boolean, node.lanes, {id});
}

/// `a && b` or `a || b`.
constexpr ExprId logical(Program& program, Op op, ExprId a, ExprId b,
                         Guarding guarding = Guarding::yes) {
  const std::int64_t neutral = op == Op::logical_and ? 1 : 0;
  if (program[a].op == Op::constant) {
    return program[a].bits() == neutral ? b : a;
  }
  if (program[b].op == Op::constant || a == b) {
    return program.is_constant(b, neutral) ? a : b;
  }
  return program.make(op, Type::boolean, program[a].lanes, {a, b},
                      static_cast<std::int64_t>(guarding));
}

constexpr ExprId both(Program& p, ExprId a, ExprId b) { return logical(p, Op::logical_and, a, b); }
constexpr ExprId either(Program& p, ExprId a, ExprId b) { return logical(p, Op::logical_or, a, b); }

constexpr ExprId choose(Program& program, ExprId condition, ExprId if_true, ExprId if_false,
                        Guarding guarding = Guarding::yes) {
  if (program[condition].op == Op::constant || if_true == if_false) {
    return program.is_false(condition) ? if_false : if_true;
  }
  const ExprNode& result = program[if_true];
  return program.make(Op::select, result.type, result.lanes, {condition, if_true, if_false},
                      static_cast<std::int64_t>(guarding));
}

constexpr ExprId convert(Program& program, Type type, ExprId id);

/// Casts integer data to an index, and pushes the cast inwards so that the prover can bound it.
/// Arithmetic is moved only where the ranges show that it cannot wrap in its own type.
///
///   index(min(x, 255))  →  min(index(x), 255)
///   index(x >> 4)       →  floordiv(index(x), 16)
constexpr ExprId widen_to_index(Program& program, ExprId id) {
  const ExprNode& node = program[id];
  const Range held = range_of(node.type);
  if (node.op == Op::cast) {
    const ExprNode& source = program[node.value()];
    if (!is_float(source.type) && source.range.min >= held.min && source.range.max <= held.max) {
      return convert(program, Type::index, node.value());
    }
  }
  if (node.type == Type::uint64) {
    return program.make(Op::cast, Type::index, 1, {id});  // Its order is not that of an index.
  }
  const bool has_constant_rhs = node.depth < shallow && is_bitwise(node.op) &&
                                program[node.rhs()].op == Op::constant &&
                                program[node.rhs()].bits() >= 0;
  if (has_constant_rhs && node.op == Op::bit_and) {
    // The clamp changes no value. It tells the prover the range of the mask.
    return minimum(program, at_least_zero(program, program.make(Op::cast, Type::index, 1, {id})),
                   program.index(program[node.rhs()].bits()));
  }
  if (has_constant_rhs && node.op == Op::shift_right &&
      program[node.rhs()].bits() < max_shift_count) {
    return divide_down(program, convert(program, Type::index, node.lhs()),
                       std::int64_t{1} << program[node.rhs()].bits());
  }
  if (node.depth < shallow && (node.op == Op::min || node.op == Op::max ||
                               node.op == Op::floor_mod || node.op == Op::mod)) {
    return binary(program, node.op, convert(program, Type::index, node.lhs()),
                  convert(program, Type::index, node.rhs()));
  }
  if (node.depth < shallow && is_binary_arithmetic(node.op)) {
    const ExprId a = convert(program, Type::index, node.lhs());
    const ExprId b = convert(program, Type::index, node.rhs());
    if (magnitude(program[a].range) <= -std::int64_t{INT32_MIN} &&
        magnitude(program[b].range) <= -std::int64_t{INT32_MIN}) {
      const ExprId exact = binary(program, node.op, a, b);
      const Range& range = program[exact].range;
      if (range.min >= held.min && range.max <= held.max) {
        return exact;  // It cannot wrap.
      }
    }
  }
  if (node.depth < shallow && node.op == Op::select) {
    return choose(program, node.condition(), convert(program, Type::index, node.if_true()),
                  convert(program, Type::index, node.if_false()));
  }
  return program.make(Op::cast, Type::index, 1, {id});
}

constexpr ExprId convert(Program& program, Type type, ExprId id) {
  const ExprNode& node = program[id];
  if (node.type == type) {
    return id;
  }
  if (node.op == Op::constant && !is_float(node.type) && !is_float(type)) {
    return type == Type::boolean ? program.boolean(node.bits() != 0)
                                 : wrapped_constant(program, type, node.bits());
  }
  if (type == Type::index && is_integer(node.type)) {
    return widen_to_index(program, id);
  }
  return program.make(Op::cast, type, node.lanes, {id});
}

/// `node` with other operands, simplified anew.
constexpr ExprId rebuild(Program& program, const ExprNode& node, const Vector<Operand>& operands) {
  const auto guarding = static_cast<Guarding>(node.guards());
  switch (node.op) {
    case Op::affine: {
      Linear sum;
      sum.offset = node.offset();
      for (const Operand& term : operands) {
        sum.add(program, term.expr, term.scale);
      }
      return sum.to_expr(program);
    }
    case Op::cast:
      return convert(program, node.type, operands[0].expr);
    case Op::negate:
      return negate(program, operands[0].expr);
    case Op::logical_not:
      return logical_not(program, operands[0].expr);
    case Op::logical_and:
    case Op::logical_or:
      return logical(program, node.op, operands[0].expr, operands[1].expr, guarding);
    case Op::select:
      return choose(program, operands[0].expr, operands[1].expr, operands[2].expr, guarding);
    default:
      if (is_binary(node.op)) {
        return binary(program, node.op, operands[0].expr, operands[1].expr);
      }
      return program.intern(node.op, node.type, node.lanes, node.payload, operands.begin(),
                            operands.size());
  }
}

/// `id` with `map` applied to its operands, simplified anew.
template <Mapping<ExprId> Map>
constexpr ExprId map_simplified(Program& program, ExprId id, Map& map) {
  const ExprNode& node = program[id];
  Vector<Operand> mapped;
  return map_operands(node, map, mapped) ? rebuild(program, node, mapped) : id;
}

/// A new variable that counts from 0 up to `extent`, which it never reaches.
constexpr VarId add_counter(Program& program, Text name, ExprId extent) {
  const ExprId zero = program.index(0);
  return program.add_var({.name = std::move(name), .min = zero, .max = plus(program, extent, -1)});
}

}  // namespace weft::detail
