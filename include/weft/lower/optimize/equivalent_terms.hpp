// Value numbering up to algebra: replaces each term by the first equivalent one, so that common
// subexpression elimination, which looks for equal nodes, finds them.
//
//   x * (y + z) … x * z + y * x    →    x * (y + z) … x * (y + z)
//
// Wrapping integers form a ring, so two terms with one polynomial are equal. For floats, only the
// order of a commutative operation's operands is ignored.
#pragma once

#include <cstdint>

#include <weft/arith/simplify.hpp>

namespace weft::detail {

/// Terms are equivalent if they have one key. A key is a node that no statement holds: the
/// polynomial of integer arithmetic, or else the operation with its operands sorted.
class EquivalentTerms {
 public:
  constexpr explicit EquivalentTerms(Program& program) : program_(program) {}

  constexpr ExprId operator()(ExprId id) {
    if (program_[id].depth == 0) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      results_.set(id, first_like(map_simplified(program_, id, *this)));
    }
    return results_.get(id);
  }

 private:
  /// Products with their coefficients. One that cancels stays, so that equivalent terms have the
  /// same variables and reads, and each is valid wherever the other is.
  using Polynomial = Vector<Operand>;

  static constexpr int max_monomials = 16;
  static constexpr int max_degree = 8;

  WEFT_NOINLINE constexpr ExprId first_like(ExprId id) {
    const ExprNode& node = program_[id];
    const bool is_on_data =
        node.depth > 0 && node.op != Op::load && program_[node.lhs()].type != Type::index;
    ExprId key = is_on_data && is_integer(node.type) ? polynomial_key(id) : ExprId::none;
    if (key == ExprId::none && is_on_data && is_commutative(node.op)) {
      const bool swaps = node.rhs() < node.lhs();
      key = swaps ? program_.make(node.op, node.type, 1, {node.rhs(), node.lhs()}) : id;
    }
    if (key == ExprId::none) {
      return id;
    }
    if (firsts_.get(key) == ExprId::none) {
      firsts_.set(key, id);
    }
    return firsts_.get(key);
  }

  /// None if it is no arithmetic, or too long.
  constexpr ExprId polynomial_key(ExprId id) {
    const ExprNode& node = program_[id];
    if (!is_ring_operation(node.op)) {
      return ExprId::none;
    }
    Polynomial sum;
    const Polynomial left = polynomial_of(node.lhs());
    for (const Operand& term : left) {
      if (node.op != Op::mul) {
        add(sum, term.expr, term.scale, node.op == Op::negate ? -1 : 1);
      } else if (!add_multiple(sum, term, polynomial_of(node.rhs()))) {
        return ExprId::none;
      }
    }
    if (node.op == Op::add || node.op == Op::sub) {
      const Polynomial right = polynomial_of(node.rhs());
      for (const Operand& term : right) {
        add(sum, term.expr, term.scale, node.op == Op::sub ? -1 : 1);
      }
    }
    if (sum.size() > max_monomials) {
      return ExprId::none;
    }
    keys_.set(id, program_.intern(Op::affine, node.type, 1, 0, sum.begin(), sum.size()));
    return keys_.get(id);
  }

  constexpr Polynomial polynomial_of(ExprId id) {
    const ExprNode& node = program_[id];
    if (const ExprId key = keys_.get(id); key != ExprId::none) {
      Polynomial known;
      known.append(program_[key].operands.first, program_[key].operands.count);
      return known;
    }
    if (node.op == Op::constant) {
      return {{product(node.type, {}), node.bits()}};
    }
    return {{product(node.type, {{id, 1}}), 1}};
  }

  /// A monomial. Its payload of 1 keeps it apart from the program's own products.
  constexpr ExprId product(Type type, const Vector<Operand>& factors) {
    return program_.intern(Op::mul, type, 1, 1, factors.begin(), factors.size());
  }

  /// Returns whether the products are short enough.
  constexpr bool add_multiple(Polynomial& sum, const Operand& factor, const Polynomial& terms) {
    for (const Operand& term : terms) {
      Vector<Operand> factors;
      for (const ExprId part : {factor.expr, term.expr}) {
        for (const Operand& each : program_[part].operands) {
          factors.insert(place_of(factors, each.expr), each);
        }
      }
      if (factors.size() > max_degree) {
        return false;
      }
      add(sum, product(program_[term.expr].type, factors), term.scale, factor.scale);
    }
    return true;
  }

  constexpr void add(Polynomial& sum, ExprId product, std::int64_t a, std::int64_t b) const {
    const int place = place_of(sum, product);
    if (place == sum.size() || sum[place].expr != product) {
      sum.insert(place, {product, 0});
    }
    const std::uint64_t total = static_cast<std::uint64_t>(sum[place].scale) +
                                (static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
    sum[place].scale = wrap(program_[product].type, static_cast<std::int64_t>(total));
  }

  static constexpr int place_of(const Vector<Operand>& sorted, ExprId id) {
    int place = 0;
    while (place < sorted.size() && sorted[place].expr < id) {
      ++place;
    }
    return place;
  }

  Program& program_;
  IdMap<ExprId, ExprId> results_;
  IdMap<ExprId, ExprId> keys_;    ///< Of integer arithmetic
  IdMap<ExprId, ExprId> firsts_;  ///< By key
};

constexpr StmtId merge_equivalent_terms(Program& program, StmtId body) {
  EquivalentTerms merge(program);
  return map_expressions(program, body, merge);
}

}  // namespace weft::detail
