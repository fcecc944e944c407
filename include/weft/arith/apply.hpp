// The operators that users write, with the typing rules that the typed front end checks statically.
#pragma once

#include <initializer_list>

#include <weft/arith/simplify.hpp>
#include <weft/ir/describe.hpp>
#include <weft/ir/literal.hpp>

namespace weft::detail {

/// Whether a condition is worth using to prove reads in range. Either answer is sound, because the
/// proof uses only the conditions marked here.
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

/// Requires: the operands' types suit `op`.
constexpr ExprId apply_operator(Program& program, Op op, const Vector<ExprId>& operands) {
  const ExprId first = operands[0];
  if (op == Op::negate || op == Op::logical_not) {
    return op == Op::negate ? negate(program, first) : logical_not(program, first);
  }
  const ExprId a = operands[operands.size() - 2];
  const ExprId b = operands.back();
  if (!is_lazy(op)) {
    return binary(program, op, a, b);
  }
  const bool gathers = program[b].gathers || (op == Op::select && program[a].gathers);
  const Guarding guarding = may_guard(program, first, gathers) ? Guarding::yes : Guarding::no;
  return op == Op::select ? choose(program, first, a, b, guarding)
                          : logical(program, op, a, b, guarding);
}

constexpr Text inexact_number(Type type) {
  return {"a number is not exactly a value of the type ", name_of(type),
          " that it is used with; cast the other side to a type that holds it"};
}

/// Why `op` cannot work on values of `type`; empty if it can.
constexpr Text type_mistake(Op op, Type type) {
  const char* spelling = syntax_of(op).spelling;
  if (op == Op::logical_not || op == Op::logical_and || op == Op::logical_or) {
    if (type != Type::boolean) {
      return {spelling, " takes conditions; compare the value, as in x != 0"};
    }
  } else if (type == Type::boolean && op != Op::select && op != Op::equal && op != Op::not_equal) {
    return {spelling, " takes numbers, and a condition is not a number; convert it with cast"};
  } else if (is_float(type) && (op == Op::mod || op == Op::floor_div || op == Op::floor_mod)) {
    return {spelling, " takes integers; convert with cast"};
  }
  return {};
}

/// An expression, or else a number that has yet to meet one.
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
  constexpr ExprId settle(const Term& term, Type type) {
    if (term.expr != ExprId::none) {
      return term.expr;
    }
    const Converted number = term.number.as(type);
    if (!number.exact) {
      note(inexact_number(type));
    }
    return program_.constant(type, number.bits);
  }

  constexpr Vector<ExprId> operands(Op op, const Vector<Term>& terms) {
    Vector<ExprId> settled;
    if (op == Op::select) {
      settled.push_back(settle(terms[0], terms[0].type(program_)));
      if (program_[settled[0]].type != Type::boolean) {
        note({"select takes a condition first; compare the value, as in x != 0"});
      }
    }
    const Type type = shared_type(terms[settled.size()], terms.back());
    while (settled.size() < terms.size()) {
      settled.push_back(settle(terms[settled.size()], type));
      if (const Type own = program_[settled.back()].type; own != type) {
        note({syntax_of(op).spelling, " mixes ", name_of(type), " and ", name_of(own),
              "; convert one side with cast"});
      }
    }
    note(type_mistake(op, type));
    return settled;
  }

 private:
  /// A number takes the type of the expression beside it; two numbers meet as they do in C++.
  constexpr Type shared_type(const Term& a, const Term& b) const {
    if (a.expr == ExprId::none && b.expr == ExprId::none) {
      return a.number.type() > b.number.type() ? a.number.type() : b.number.type();
    }
    return program_[a.expr == ExprId::none ? b.expr : a.expr].type;
  }

  constexpr void note(const Text& cause) {
    if (mistake.empty()) {
      mistake = cause;
    }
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
  friend constexpr E operator<(const E& a, const E& b) { return apply(Op::less, {a, b}); }
  friend constexpr E operator>(const E& a, const E& b) { return apply(Op::less, {b, a}); }
  friend constexpr E operator<=(const E& a, const E& b) { return apply(Op::less_equal, {a, b}); }
  friend constexpr E operator>=(const E& a, const E& b) { return apply(Op::less_equal, {b, a}); }
  friend constexpr E operator==(const E& a, const E& b) { return apply(Op::equal, {a, b}); }
  friend constexpr E operator!=(const E& a, const E& b) { return apply(Op::not_equal, {a, b}); }
  friend constexpr E operator&&(const E& a, const E& b) { return apply(Op::logical_and, {a, b}); }
  friend constexpr E operator||(const E& a, const E& b) { return apply(Op::logical_or, {a, b}); }
  friend constexpr E operator-(const E& x) { return apply(Op::negate, {x}); }
  friend constexpr E operator!(const E& x) { return apply(Op::logical_not, {x}); }
  friend constexpr E& operator+=(E& a, const E& b) { return a = a + b; }
  friend constexpr E& operator-=(E& a, const E& b) { return a = a - b; }
  friend constexpr E& operator*=(E& a, const E& b) { return a = a * b; }
  friend constexpr E& operator/=(E& a, const E& b) { return a = a / b; }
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

  /// An expression has no value until the kernel runs. Use `select`, `&&` and `||`.
  explicit operator bool() const = delete;
};

}  // namespace weft::detail
