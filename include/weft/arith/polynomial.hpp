// Indices as polynomials: the normal form for formulas that are compared after their variables have
// been replaced, as the extents of a graph's types are. Lowering does not use it.
//
//   (n + 1) * (n - 1) - floordiv(4 * n + 3, 2)   becomes   n * n - 2 * n - 2
//
// A sum is a `Linear`, and each of its terms is a sorted product. A division, a `min` or a `max` is
// removed where that needs no ranges, and is otherwise a factor. So the form is the same whether a
// variable is replaced before or after simplifying. The whole rule table lacks that property: it
// makes `floordiv(n, 4)` of `n` halved twice, but `floordiv(floordiv(m, 2) + 1, 2)` of `m + 2`
// halved twice. `proves_equal` therefore applies the table only to answer a question.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include <weft/arith/linear.hpp>
#include <weft/arith/prove.hpp>
#include <weft/arith/rules.hpp>
#include <weft/arith/simplify.hpp>
#include <weft/support/id_map.hpp>

namespace weft::detail::polynomial {

/// The most factors that a product may have over all of its terms, before like terms are collected.
/// It bounds the work of one multiplication.
inline constexpr std::int64_t max_factors = 8192;

/// A term that is no product is its own only factor.
inline Vector<ExprId> factors_of(const Program& program, ExprId term) {
  Vector<ExprId> factors;
  for (; program[term].op == Op::mul; term = program[term].lhs()) {
    factors.push_back(program[term].rhs());
  }
  factors.push_back(term);
  return factors;
}

/// Their product, which is one node whatever their order. Requires: there is at least one.
inline ExprId monomial(Program& program, Vector<ExprId> factors) {
  std::ranges::sort(factors, {}, [&](ExprId id) { return std::pair(program[id].order, id); });
  ExprId product = factors[0];
  for (int i = 1; i < factors.size(); ++i) {
    product = program.make(Op::mul, Type::index, 1, {product, factors[i]});
  }
  return product;
}

inline std::int64_t count_factors(const Program& program, const Linear& sum) {
  std::int64_t count = 0;
  for (const Operand& term : sum.terms) {
    count += factors_of(program, term.expr).size();
  }
  return count;
}

/// `(A + c) * (B + d) = A*B + (A + c)*d + B*c`, with `A*B` term by term. It gives none past
/// `max_factors`.
inline ExprId distribute(Program& program, ExprId a, ExprId b) {
  if (program[a].op == Op::constant || program[b].op == Op::constant) {
    return mul(program, a, b);
  }
  const Linear left = linear(program, a);
  const Linear right = linear(program, b);
  const std::int64_t factor_count = count_factors(program, left) * (right.terms.size() + 1) +
                                    count_factors(program, right) * (left.terms.size() + 1);
  if (factor_count > max_factors) {
    return ExprId::none;
  }
  Linear product;
  product.add(program, a, right.offset);
  product.add(program, plus(program, b, -right.offset), left.offset);
  for (const Operand& x : left.terms) {
    for (const Operand& y : right.terms) {
      Vector<ExprId> factors = factors_of(program, x.expr);
      factors.append(factors_of(program, y.expr));
      std::int64_t scale = 0;
      product.overflowed = WEFT_OVERFLOWS(mul, x.scale, y.scale, scale) || product.overflowed;
      product.add(program, monomial(program, std::move(factors)), scale);
    }
  }
  return product.to_expr(program);
}

/// `floordiv(c*x + d, c) = x + floordiv(d, c)`, for numbers `c` and `d`.
inline ExprId divide(Program& program, ExprId a, ExprId b) {
  if (program.is_constant(b, 0)) {
    return b;
  }
  if (program[b].op == Op::constant) {
    Linear quotient;
    Linear rest;
    rules::split_at_factor(linear(program, a), program[b].bits(), quotient, rest);
    if (rest.terms.empty()) {
      return quotient.to_expr(program);
    }
  }
  return program.make(Op::floor_div, Type::index, 1, {a, b});
}

/// `min` or `max`, which is decided if the two differ by a number.
inline ExprId extremum(Program& program, Op op, ExprId a, ExprId b) {
  if (difference(program, a, b).terms.empty()) {
    return binary(program, op, a, b);
  }
  if (program[b].order < program[a].order) {
    std::swap(a, b);
  }
  return program.make(op, Type::index, 1, {a, b});
}

/// `a op b` in the normal form, or none for a product that is too large. Requires: both are in that
/// form, and `op` is `add`, `sub`, `mul`, `floor_div`, `min` or `max`.
inline ExprId combine(Program& program, Op op, ExprId a, ExprId b) {
  switch (op) {
    case Op::mul:
      return distribute(program, a, b);
    case Op::floor_div:
      return divide(program, a, b);
    case Op::min:
    case Op::max:
      return extremum(program, op, a, b);
    default:
      return binary(program, op, a, b);
  }
}

/// Applies the whole rule table to each node of a polynomial, and keeps products distributed.
class Simplifier {
 public:
  explicit Simplifier(Program& program) : program_(program) {}

  ExprId operator()(ExprId id) {
    if (results_.get(id) == ExprId::none) {
      results_.set(id, simplified(program_[id]));
    }
    return results_.get(id);
  }

 private:
  ExprId simplified(const ExprNode& node) {
    Vector<Operand> operands;
    for (const Operand& operand : node.operands) {
      operands.push_back({(*this)(operand.expr), operand.scale});
    }
    if (node.op == Op::mul) {
      const ExprId product = distribute(program_, operands[0].expr, operands[1].expr);
      if (product != ExprId::none) {
        return product;
      }
    }
    return rebuild(program_, node, operands);
  }

  Program& program_;
  IdMap<ExprId, ExprId> results_;
};

/// Whether the two are equal wherever their variables are in range. False means only that no proof
/// was found.
inline bool proves_equal(Program& program, ExprId a, ExprId b) {
  Simplifier simplify(program);
  const ExprId left = simplify(a);
  const ExprId right = simplify(b);
  return proves_at_most(program, left, right) && proves_at_most(program, right, left);
}

}  // namespace weft::detail::polynomial
