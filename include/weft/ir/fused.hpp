// Recognises the indices that a fused loop is taken apart into, so that they keep the bounds of the
// loops that were fused:
//
//   with 0 <= f < m * n and n >= 0:    floordiv(f, n) < m        floormod(f, n) < n
//
// Both hold because `f` has a value only where `m * n` is positive, and so `n` is. Without them,
// every region under a fused loop would be bounded by a tower of divisions.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/ir/expr.hpp>
#include <weft/ir/symbols.hpp>

namespace weft::detail {

template <class T>
concept NodeStore = requires(const T& nodes) {
  { nodes[ExprId{}] } -> std::same_as<const ExprNode&>;
  { nodes[VarId{}] } -> std::same_as<const Var&>;
};

/// `scale * factor`, which an index stays below. A `factor` that is none counts as 1.
struct FusedExtent {
  std::int64_t scale = 0;  ///< 0 if the index is no part of a fused loop
  ExprId factor = ExprId::none;
};

template <NodeStore Nodes>
constexpr FusedExtent fused_extent(const Nodes& nodes, const ExprNode& node);

/// The extent of a variable that runs from 0 to `scale * factor - 1`, or of a part of one.
template <NodeStore Nodes>
constexpr FusedExtent extent_before_division(const Nodes& nodes, const ExprNode& node) {
  if (node.op != Op::variable) {
    return fused_extent(nodes, node);
  }
  const ExprNode& first = nodes[nodes[node.var()].min];
  const ExprNode& last = nodes[nodes[node.var()].max];
  if (node.range.min != 0 || first.op != Op::constant || last.op != Op::affine ||
      last.offset() != -1 || last.operands.count != 1 || last.operands[0].scale < 0) {
    return {};
  }
  return {last.operands[0].scale, last.operands[0].expr};
}

template <NodeStore Nodes>
constexpr FusedExtent fused_extent(const Nodes& nodes, const ExprNode& node) {
  if (node.op != Op::floor_div && node.op != Op::floor_mod) {
    return {};
  }
  const ExprId divisor = node.rhs();
  if (nodes[divisor].op == Op::constant || nodes[divisor].range.min < 0) {
    return {};
  }
  FusedExtent outer = extent_before_division(nodes, nodes[node.lhs()]);
  if (outer.factor == ExprId::none) {
    return {};
  }
  const ExprNode& product = nodes[outer.factor];
  if (outer.factor == divisor) {
    outer.factor = ExprId::none;
  } else if (product.op == Op::mul && product.lhs() == divisor) {
    outer.factor = product.rhs();
  } else if (product.op == Op::mul && product.rhs() == divisor) {
    outer.factor = product.lhs();
  } else {
    return {};
  }
  return node.op == Op::floor_div ? outer : FusedExtent{1, divisor};
}

}  // namespace weft::detail
