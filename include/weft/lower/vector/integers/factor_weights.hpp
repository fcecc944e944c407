// Adds the terms of an integer sum that have the same constant weight before it multiplies them.
// Integers wrap, so no value changes, and a symmetric filter needs half of its multiplications.
//
//   a * 3 + b * 10 + c * 3    →    (a + c) * 3 + b * 10
#pragma once

#include <weft/arith/simplify.hpp>

namespace weft::detail {

class WeightFactorer {
 public:
  constexpr explicit WeightFactorer(Program& program) : program_(program) {}

  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.depth == 0 || node.op == Op::load || node.type == Type::index) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      const bool is_sum = node.op == Op::add && is_integer(node.type);
      const ExprId result = is_sum ? factor(id) : map_verbatim(program_, id, *this);
      results_.set(id, result);
    }
    return results_.get(id);
  }

 private:
  struct Term {
    ExprId value;
    ExprId weight;  ///< None if it is not a constant multiple
  };

  constexpr Term as_term(ExprId id) {
    const ExprNode& node = program_[id];
    for (int side = 0; node.op == Op::mul && side < 2; ++side) {
      if (const ExprId weight = node.operands[side].expr; program_[weight].op == Op::constant) {
        return {(*this)(node.operands[1 - side].expr), weight};
      }
    }
    return {(*this)(id), ExprId::none};
  }

  /// Takes apart the chain of additions in the left operands, which is how `a + b + c` parses.
  constexpr ExprId factor(ExprId id) {
    Vector<Term> terms;
    bool has_merged = false;
    ExprId rest = id;
    for (; program_[rest].op == Op::add; rest = program_[rest].lhs()) {
      has_merged |= add_term(terms, as_term(program_[rest].rhs()));
    }
    has_merged |= add_term(terms, as_term(rest));
    if (!has_merged) {
      return with_factored_terms(id);
    }
    ExprId sum = weighted(terms.back());
    for (int i = terms.size() - 2; i >= 0; --i) {
      sum = binary(program_, Op::add, sum, weighted(terms[i]));
    }
    return sum;
  }

  /// If no weight repeats in a chain, none does in its prefixes.
  constexpr ExprId with_factored_terms(ExprId chain) {
    const ExprId prefix = program_[chain].lhs();
    if (program_[prefix].op == Op::add && results_.get(prefix) == ExprId::none) {
      results_.set(prefix, with_factored_terms(prefix));
    }
    return map_verbatim(program_, chain, *this);
  }

  /// Returns whether an earlier term had the same weight.
  constexpr bool add_term(Vector<Term>& terms, const Term& term) {
    for (Term& other : terms) {
      if (term.weight != ExprId::none && other.weight == term.weight) {
        other.value = binary(program_, Op::add, term.value, other.value);
        return true;
      }
    }
    terms.push_back(term);
    return false;
  }

  constexpr ExprId weighted(const Term& term) {
    return term.weight == ExprId::none ? term.value
                                       : binary(program_, Op::mul, term.value, term.weight);
  }

  Program& program_;
  IdMap<ExprId, ExprId> results_;
};

}  // namespace weft::detail
