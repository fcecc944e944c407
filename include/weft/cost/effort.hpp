// The work in a formula, whatever loops are around it.
#pragma once

#include <weft/isa/prices.hpp>
#include <weft/te/operation.hpp>

namespace weft::detail::cost {

/// Work on indices does not count, since loops absorb it.
class Effort {
 public:
  constexpr Effort(const Program& program, const Formula& formula) : program_(program) {
    visit(formula.predicate);
    for (const ExprId value : formula.values) {
      visit(value);
    }
  }

  int operations = 0;  ///< In slots, without loads and casts
  int widest = 1;      ///< The bytes of the widest element that is computed on
  int depth = 0;
  bool has_guards = false;  ///< Tests of indices

 private:
  constexpr void visit(ExprId id) {
    const ExprNode& node = program_[id];
    if (id == ExprId::none || seen_.get(id) || (node.type == Type::index && !node.reads)) {
      return;
    }
    seen_.set(id, true);
    depth = static_cast<int>(greater(depth, node.depth));
    operations += own_price(node);
    if (node.type != Type::index) {
      widest = static_cast<int>(greater(widest, size_of(node.type)));
    }
    for (const Operand& operand : node.operands) {
      visit(operand.expr);
    }
  }

  constexpr bool tests_indices(const ExprNode& node) const {
    return node.op == Op::select ? !program_[node.condition()].reads
                                 : node.type == Type::boolean && !node.reads;
  }

  constexpr int own_price(const ExprNode& node) {
    if (tests_indices(node)) {
      has_guards = has_guards || node.has_locals;
      return 0;
    }
    if (node.op == Op::load) {
      return node.gathers ? prices::inserted_lane : 0;
    }
    const OpClass kind = class_of(node.op);
    const bool is_free =
        kind == OpClass::leaf || kind == OpClass::index_sum || kind == OpClass::conversion;
    return is_free ? 0 : price_of(program_, node);
  }

  const Program& program_;
  IdMap<ExprId, bool> seen_;
};

}  // namespace weft::detail::cost
