// The operators that users write, with the typing rules that the typed front end checks statically.
#pragma once

#include <initializer_list>
#include <utility>

#include <weft/arith/simplify.hpp>
#include <weft/ir/describe.hpp>
#include <weft/ir/literal.hpp>
#include <weft/support/decimal.hpp>

namespace weft::detail {

/// Whether a condition could help to prove reads in range. Either answer is sound: the read check
/// uses only the conditions marked here, and all other reads can be evaluated speculatively.
constexpr bool may_guard(const Program& program, ExprId condition, bool gathers, int level = 0) {
  const ExprNode& node = program[condition];
  if (is_comparison(node.op)) {
    const Type type = program[node.lhs()].type;
    return is_integer(type) && (gathers || !node.reads || type == Type::index);
  }
  if (node.op != Op::logical_not && node.op != Op::logical_and && node.op != Op::logical_or) {
    return false;
  }
  for (const Operand& operand : node.operands) {
    if (level == shallow || may_guard(program, operand.expr, gathers, level + 1)) {
      return true;
    }
  }
  return false;
}

/// The IR has bit operations on integer data only. On conditions they become logical operations. On
/// indices they become arithmetic, which the prover can bound, or else go through int64:
///
///   i << 3  →  i * 8        i >> 3  →  floordiv(i, 8)        i & 7  →  floormod(i, 8)
constexpr ExprId bitwise(Program& program, Op op, ExprId a, ExprId b) {
  const Type type = program[a].type;
  if (type == Type::boolean) {
    if (op == Op::bit_xor) {
      return binary(program, Op::not_equal, a, b);
    }
    const Op connective = op == Op::bit_and ? Op::logical_and : Op::logical_or;
    return logical(program, connective, a, b, Guarding::no);
  }
  if (is_shift(op) && program.is_constant(b, 0)) {
    return a;
  }
  if (type != Type::index) {
    return binary(program, op, a, b);
  }
  if (const std::int64_t bits = program[b].bits(); program[b].op == Op::constant && bits >= 0) {
    if (is_shift(op) && bits < 63) {
      const ExprId power = program.index(std::int64_t{1} << bits);
      return binary(program, op == Op::shift_left ? Op::mul : Op::floor_div, a, power);
    }
    if (op == Op::bit_and && bits < INT64_MAX && (bits & (bits + 1)) == 0) {
      return binary(program, Op::floor_mod, a, program.index(bits + 1));
    }
  }
  const ExprId first = convert(program, Type::int64, a);
  return convert(program, type, binary(program, op, first, convert(program, Type::int64, b)));
}

/// Requires: the operands' types suit `op`.
constexpr ExprId apply_operator(Program& program, Op op, const Vector<ExprId>& operands) {
  const ExprId first = operands[0];
  if (op == Op::negate || op == Op::logical_not) {
    return op == Op::negate ? negate(program, first) : logical_not(program, first);
  }
  const ExprId a = operands[operands.size() - 2];
  const ExprId b = operands.back();
  if (!is_lazy(op)) {
    return is_bitwise(op) ? bitwise(program, op, a, b) : binary(program, op, a, b);
  }
  const bool gathers = program[b].gathers || (op == Op::select && program[a].gathers);
  const Guarding guarding = may_guard(program, first, gathers) ? Guarding::yes : Guarding::no;
  return op == Op::select ? choose(program, first, a, b, guarding)
                          : logical(program, op, a, b, guarding);
}

constexpr Text inexact_number(Type written, std::int64_t bits, Type wanted) {
  const bool scales_index = wanted == Type::index && is_float(written);
  return {"the number ",
          show_number(written, bits),
          " is not exactly a value of the type ",
          name_of(wanted),
          " that it is used with; cast the other side to a type that holds it",
          scales_index ? ", or divide an index by an integer, as in i / 2" : ""};
}

constexpr bool needs_integers(Op op) {
  return (is_division(op) && op != Op::div) || is_bitwise(op);
}

/// Why `op` cannot work on values of `type`; empty if it can.
constexpr Text type_mistake(Op op, Type type) {
  const char* spelling = syntax_of(op).spelling;
  if (op == Op::logical_not || op == Op::logical_and || op == Op::logical_or) {
    if (type != Type::boolean) {
      return {spelling, " takes conditions; compare the value, as in x != 0"};
    }
  } else if (type == Type::boolean && !works_on_conditions(op)) {
    return {spelling, " takes numbers, and a condition is not a number; convert it with cast"};
  } else if (is_float(type) && needs_integers(op)) {
    return {spelling, " takes integers; convert with cast"};
  }
  return {};
}

/// An expression, or a literal that will take the type of the expression that it is used with.
struct Term {
  ExprId expr = ExprId::none;
  Literal number{};

  constexpr Type type(const Program& program) const {
    return expr == ExprId::none ? number.type() : program[expr].type;
  }
};

/// Turns terms into operands, and notes the first mistake.
class TypeCheck {
 public:
  constexpr explicit TypeCheck(Program& program) : program_(program) {}

  Text mistake;

  /// A number as a constant of `type`, or an expression as it is.
  constexpr ExprId as_expr(const Term& term, Type type) {
    if (term.expr != ExprId::none) {
      return term.expr;
    }
    const Converted number = term.number.as(type);
    if (!number.exact) {
      const Type written = term.number.type();
      note(inexact_number(written, term.number.as(written).bits, type));
    }
    return program_.constant(type, number.bits);
  }

  constexpr Vector<ExprId> operands(Op op, const Vector<Term>& terms) {
    Vector<ExprId> typed;
    if (op == Op::select) {
      typed.push_back(as_expr(terms[0], terms[0].type(program_)));
      if (program_[typed[0]].type != Type::boolean) {
        note({"select takes a condition first; compare the value, as in x != 0"});
      }
    }
    match_types(syntax_of(op).spelling, terms, typed);
    note(type_mistake(op, program_[typed.back()].type));
    return typed;
  }

  /// Appends to `typed` the terms that it lacks, in one type: that of the first expression among
  /// them, or else that of the highest-ranking literal.
  constexpr void match_types(const char* function, const Vector<Term>& terms,
                             Vector<ExprId>& typed) {
    Term leader = terms[typed.size()];
    for (int i = typed.size() + 1; i < terms.size() && leader.expr == ExprId::none; ++i) {
      if (terms[i].expr != ExprId::none || outranks(terms[i].number.type(), leader.number.type())) {
        leader = terms[i];
      }
    }
    const Type type = leader.type(program_);
    while (typed.size() < terms.size()) {
      typed.push_back(as_expr(terms[typed.size()], type));
      if (const Type own = program_[typed.back()].type; own != type) {
        note({function, " mixes ", name_of(type), " and ", name_of(own),
              "; convert one side with cast"});
      }
    }
  }

  constexpr void note(const Text& cause) {
    if (mistake.empty()) {
      mistake = cause;
    }
  }

 private:
  /// A number takes the type of the expression beside it; two numbers meet much as they do in C++.
  static constexpr bool outranks(Type a, Type b) {
    if (a == Type::boolean || b == Type::boolean) {
      return a != Type::boolean;
    }
    if (is_float(a) != is_float(b)) {
      return is_float(a);
    }
    if (size_of(a) != size_of(b)) {
      return size_of(a) > size_of(b);
    }
    return is_float(a) ? fraction_bits(a) < fraction_bits(b) : is_unsigned(a) && !is_unsigned(b);
  }

  Program& program_;
};

/// Gives the handle type `E` its operators. `E` converts from numbers, and befriends this class.
template <class E>
class Operators {
  static constexpr E apply(Op op, std::initializer_list<E> operands) {
    return E::combine(op, operands);
  }

  constexpr Operators() = default;
  friend E;

 public:
  friend constexpr E operator+(const E& a, const E& b) { return apply(Op::add, {a, b}); }
  friend constexpr E operator-(const E& a, const E& b) { return apply(Op::sub, {a, b}); }
  friend constexpr E operator*(const E& a, const E& b) { return apply(Op::mul, {a, b}); }
  friend constexpr E operator/(const E& a, const E& b) { return apply(Op::div, {a, b}); }
  friend constexpr E operator%(const E& a, const E& b) { return apply(Op::mod, {a, b}); }
  friend constexpr E operator&(const E& a, const E& b) { return apply(Op::bit_and, {a, b}); }
  friend constexpr E operator|(const E& a, const E& b) { return apply(Op::bit_or, {a, b}); }
  friend constexpr E operator^(const E& a, const E& b) { return apply(Op::bit_xor, {a, b}); }
  friend constexpr E operator<<(const E& a, const E& b) { return apply(Op::shift_left, {a, b}); }
  friend constexpr E operator>>(const E& a, const E& b) { return apply(Op::shift_right, {a, b}); }
  friend constexpr E operator<(const E& a, const E& b) { return apply(Op::less, {a, b}); }
  friend constexpr E operator>(const E& a, const E& b) { return apply(Op::less, {b, a}); }
  friend constexpr E operator<=(const E& a, const E& b) { return apply(Op::less_equal, {a, b}); }
  friend constexpr E operator>=(const E& a, const E& b) { return apply(Op::less_equal, {b, a}); }
  friend constexpr E operator==(const E& a, const E& b) { return apply(Op::equal, {a, b}); }
  friend constexpr E operator!=(const E& a, const E& b) { return apply(Op::not_equal, {a, b}); }
  friend constexpr E operator&&(const E& a, const E& b) { return apply(Op::logical_and, {a, b}); }
  friend constexpr E operator||(const E& a, const E& b) { return apply(Op::logical_or, {a, b}); }
  friend constexpr E operator-(const E& x) { return apply(Op::negate, {x}); }
  friend constexpr E operator~(const E& x) { return -(x >> 0) - 1; }  // The shift refuses floats.
  friend constexpr E operator!(const E& x) { return apply(Op::logical_not, {x}); }
  friend constexpr E& operator+=(E& a, const E& b) { return a = a + b; }
  friend constexpr E& operator-=(E& a, const E& b) { return a = a - b; }
  friend constexpr E& operator*=(E& a, const E& b) { return a = a * b; }
  friend constexpr E& operator/=(E& a, const E& b) { return a = a / b; }
  friend constexpr E& operator%=(E& a, const E& b) { return a = a % b; }
  friend constexpr E& operator&=(E& a, const E& b) { return a = a & b; }
  friend constexpr E& operator|=(E& a, const E& b) { return a = a | b; }
  friend constexpr E& operator^=(E& a, const E& b) { return a = a ^ b; }
  friend constexpr E& operator<<=(E& a, const E& b) { return a = a << b; }
  friend constexpr E& operator>>=(E& a, const E& b) { return a = a >> b; }
  friend constexpr E& operator++(E& x) { return x += 1; }
  friend constexpr E& operator--(E& x) { return x -= 1; }
  friend constexpr E operator++(E& x, int) { return std::exchange(x, x + 1); }
  friend constexpr E operator--(E& x, int) { return std::exchange(x, x - 1); }
  friend constexpr E floordiv(const E& a, const E& b) { return apply(Op::floor_div, {a, b}); }
  friend constexpr E floormod(const E& a, const E& b) { return apply(Op::floor_mod, {a, b}); }
  friend constexpr E min(const E& a, const E& b) { return apply(Op::min, {a, b}); }
  friend constexpr E max(const E& a, const E& b) { return apply(Op::max, {a, b}); }

  friend constexpr E clamp(const E& x, const E& low, const E& high) {
    return min(max(x, low), high);
  }

  friend constexpr E select(const E& condition, const E& if_true, const E& if_false) {
    return apply(Op::select, {condition, if_true, if_false});
  }

  /// An expression has no value until the kernel runs. Compilers print the next line.
  explicit operator bool() const = delete;  // weft: write select(c, a, b); min, max without std::
};

}  // namespace weft::detail
