// Evaluates the indices of a lowered function for one call, without touching any tensor.
#pragma once

#include <cstdint>

#include <weft/arith/simplify.hpp>
#include <weft/ir/function.hpp>
#include <weft/support/id_map.hpp>

namespace weft::detail::explaining {

/// What depends on data is taken to be 0, or true if it is a condition.
class IndexValues {
 public:
  explicit IndexValues(const Program& program) : program_(program) {}

  void set(VarId var, std::int64_t value) { values_.set(var, value); }
  std::int64_t bits_of(VarId var) const { return values_.get(var); }

  std::int64_t operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.reads || node.lanes > 1 || is_float(node.type)) {
      return node.type == Type::boolean ? 1 : 0;
    }
    switch (node.op) {
      case Op::constant:
        return node.bits();
      case Op::variable:
        return values_.get(node.var());
      case Op::affine:
        return sum(node);
      case Op::let:
        set(node.var(), (*this)(node.value()));
        return (*this)(node.body());
      case Op::cast:
      case Op::checked:
        return (*this)(node.value());
      default:
        return class_of(node.op) == OpClass::logical ? logic(node) : arithmetic(node);
    }
  }

  /// The product of some extents.
  double points(const Vector<ExprId>& extents) {
    double product = 1;
    for (const ExprId extent : extents) {
      product *= static_cast<double>(greater((*this)(extent), 0));
    }
    return product;
  }

 private:
  std::int64_t sum(const ExprNode& node) {
    std::int64_t total = node.offset();
    for (const Operand& term : node.operands) {
      total = wrapping_add(total, wrapping_mul(term.scale, (*this)(term.expr)));
    }
    return total;
  }

  std::int64_t logic(const ExprNode& node) {
    const bool holds = (*this)(node.condition()) != 0;
    switch (node.op) {
      case Op::logical_not:
        return holds ? 0 : 1;
      case Op::logical_and:
        return holds ? (*this)(node.rhs()) : 0;
      case Op::logical_or:
        return holds ? 1 : (*this)(node.rhs());
      default:
        return (*this)(holds ? node.if_true() : node.if_false());
    }
  }

  std::int64_t arithmetic(const ExprNode& node) {
    if (!is_binary(node.op)) {
      return 0;
    }
    if (is_float(program_[node.lhs()].type)) {
      const double first = real(program_[node.lhs()]);
      const double second = real(program_[node.rhs()]);
      return evaluate_integers(node.op, first > second ? 1 : 0, first < second ? 1 : 0);
    }
    const std::int64_t first = (*this)(node.lhs());
    return evaluate_integers(node.op, first, (*this)(node.rhs()));
  }

  /// Of a constant or a scalar argument, which is what a specialization compares; otherwise 0.
  double real(const ExprNode& node) const {
    if (!is_leaf(node.op)) {
      return 0;
    }
    return real_of(node.type, node.op == Op::constant ? node.bits() : bits_of(node.var()));
  }

  const Program& program_;
  IdMap<VarId, std::int64_t> values_;
};

}  // namespace weft::detail::explaining
