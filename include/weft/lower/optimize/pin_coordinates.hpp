// Keeps the float sums that become an index from being contracted into FMAs.
//
//   in(index(a * x + b)) * (a * x + b - ..)    →    in(index(a * x - -b)) * (a * x - -b - ..)
//
// Such a coordinate is used in several places: in the index, in a guard, and in the weights. Passes
// hoist and contract each copy on its own, and if one were rounded once and another twice, they
// could fall on different sides of a whole number. A difference is never contracted, and has the
// same value.
#pragma once

#include <weft/ir/visit.hpp>

namespace weft::detail {

class CoordinatePinner {
 public:
  constexpr explicit CoordinatePinner(Program& program) : program_(program) {}

  /// Notes the sums of `id` that an index depends on.
  constexpr void find(ExprId id, bool is_in_index = false) {
    const ExprNode& node = program_[id];
    if (node.depth < 2 || (is_in_index ? in_index_ : elsewhere_).get(id)) {
      return;
    }
    (is_in_index ? in_index_ : elsewhere_).set(id, true);
    has_any_ = has_any_ || (is_in_index && node.op == Op::add && is_float(node.type));
    for (const Operand& operand : node.operands) {
      find(operand.expr, is_in_index || node.type == Type::index);
    }
  }

  constexpr bool has_any() const { return has_any_; }

  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.depth < 2) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      ExprId result = map_verbatim(program_, id, *this);
      if (const ExprNode& sum = program_[result];
          sum.op == Op::add && is_float(sum.type) && in_index_.get(id)) {
        const ExprId negated = program_.make(Op::negate, sum.type, 1, {sum.rhs()});
        result = program_.make(Op::sub, sum.type, 1, {sum.lhs(), negated});
      }
      results_.set(id, result);
    }
    return results_.get(id);
  }

 private:
  Program& program_;
  IdMap<ExprId, bool> in_index_;
  IdMap<ExprId, bool> elsewhere_;
  IdMap<ExprId, ExprId> results_;
  bool has_any_ = false;
};

constexpr StmtId pin_coordinates(Program& program, StmtId body) {
  CoordinatePinner pinner(program);
  for_each_stmt(program, body, [&](const StmtNode& node) {
    pinner.find(node.operand);
    pinner.find(node.target);
  });
  return pinner.has_any() ? map_expressions(program, body, pinner) : body;
}

}  // namespace weft::detail
