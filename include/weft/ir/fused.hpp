// Recognises the indices that a fused loop is taken apart into, so that they keep the bounds of the
// loops that were fused:
//
//   with 0 <= f < m * n and n >= 0:    floordiv(f, n) < m        floormod(f, n) < n
//
// Both hold because `f` has a value only where `m * n` is positive, and so `n` is. Without them,
// every region under a fused loop would be bounded by a tower of divisions.
#pragma once

#include <cstdint>

#include <weft/ir/expr.hpp>
#include <weft/ir/symbols.hpp>

namespace weft::detail {

/// `scale * factor`, which an index stays below. A `factor` that is none counts as 1.
struct FusedExtent {
  std::int64_t scale = 0;  ///< 0 if the index is no part of a fused loop
  ExprId factor = ExprId::none;
};

/// `last + 1`, if `last` has the form `scale * factor - 1`.
constexpr FusedExtent extent_after(const ExprNode& last) {
  if (last.op != Op::affine || last.offset() != -1 || last.operands.count != 1 ||
      last.operands[0].scale < 0) {
    return {};
  }
  return {last.operands[0].scale, last.operands[0].expr};
}

/// `whole / divisor`, if `divisor` is a factor of `whole` and is never negative.
template <NodeStore Nodes>
constexpr FusedExtent exact_quotient(const Nodes& nodes, const FusedExtent& whole, ExprId divisor) {
  if (whole.factor == ExprId::none || nodes[divisor].range.min < 0) {
    return {};
  }
  if (whole.factor == divisor) {
    return {whole.scale, ExprId::none};
  }
  const ExprNode& product = nodes[whole.factor];
  if (product.op != Op::mul || (product.lhs() != divisor && product.rhs() != divisor)) {
    return {};
  }
  return {whole.scale, product.lhs() == divisor ? product.rhs() : product.lhs()};
}

template <NodeStore Nodes>
constexpr FusedExtent fused_extent(const Nodes& nodes, const ExprNode& node) {
  if ((node.op != Op::floor_div && node.op != Op::floor_mod) ||
      nodes[node.rhs()].op == Op::constant) {
    return {};
  }
  FusedExtent whole;
  if (const ExprNode& numerator = nodes[node.lhs()]; numerator.op != Op::variable) {
    whole = fused_extent(nodes, numerator);
  } else if (const Var& var = nodes[numerator.var()];
             numerator.range.min == 0 && nodes[var.min].op == Op::constant) {
    whole = extent_after(nodes[var.max]);
  }
  const FusedExtent outer = exact_quotient(nodes, whole, node.rhs());
  return node.op == Op::floor_div || outer.scale == 0 ? outer : FusedExtent{1, node.rhs()};
}

}  // namespace weft::detail
