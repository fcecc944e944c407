// Computes the facts that each expression node caches when it is made: its constant range, its
// depth, whether it loads, and its sort key. They come from the operands alone, so no query needs a
// walk.
#pragma once

#include <cstdint>

#include <weft/ir/expr.hpp>
#include <weft/ir/fused.hpp>
#include <weft/ir/symbols.hpp>
#include <weft/support/integer.hpp>

namespace weft::detail {

constexpr Range binary_range(Op op, const Range& a, const Range& b) {
  switch (op) {
    case Op::mul:
      return product_range(a, b);
    case Op::div:
    case Op::floor_div:
      return quotient_range(a, b, op == Op::floor_div);
    case Op::mod:
    case Op::floor_mod:
      return remainder_range(a, b, op == Op::floor_mod);
    case Op::min:
      return {lesser(a.min, b.min), lesser(a.max, b.max)};
    case Op::max:
      return {greater(a.min, b.min), greater(a.max, b.max)};
    default:
      return unbounded;
  }
}

template <NodeStore Nodes>
constexpr Range variable_range(const Nodes& nodes, const Var& var) {
  const std::int64_t min = var.min == ExprId::none ? minus_infinity : nodes[var.min].range.min;
  const std::int64_t max = var.max == ExprId::none ? plus_infinity : nodes[var.max].range.max;
  return {min, greater(min, max)};
}

/// For a binary node that may divide by what is not a constant.
template <NodeStore Nodes>
constexpr Range division_range(const Nodes& nodes, const ExprNode& node) {
  const FusedExtent extent = fused_extent(nodes, node);
  if (extent.scale == 0) {
    return binary_range(node.op, nodes[node.lhs()].range, nodes[node.rhs()].range);
  }
  const std::int64_t factor = extent.factor == ExprId::none ? 1 : nodes[extent.factor].range.max;
  return {0, greater(accumulate_end(-1, extent.scale, factor, plus_infinity), 0)};
}

template <NodeStore Nodes>
constexpr Range index_range(const Nodes& nodes, const ExprNode& node) {
  switch (node.op) {
    case Op::variable:
      return variable_range(nodes, nodes[node.var()]);
    case Op::affine: {
      Range sum{node.payload, node.payload};
      for (int i = 0; i < node.operands.count; ++i) {
        const Operand& term = node.operands.first[i];
        accumulate(sum, term.scale, nodes[term.expr].range);
      }
      return sum;
    }
    case Op::cast:
      return is_float(nodes[node.value()].type) ? unbounded : nodes[node.value()].range;
    case Op::select:
      return hull(nodes[node.if_true()].range, nodes[node.if_false()].range);
    case Op::let:
      return nodes[node.body()].range;
    default:
      if (node.operands.count != 2) {
        return unbounded;
      }
      if (node.costly) {
        return division_range(nodes, node);
      }
      return binary_range(node.op, nodes[node.operands.first[0].expr].range,
                          nodes[node.operands.first[1].expr].range);
  }
}

/// Requires: the derived fields are all 0.
template <NodeStore Nodes>
constexpr void derive_fields(const Nodes& nodes, ExprNode& node) {
  if (node.op == Op::variable) {
    node.last_var = node.var();
    node.has_locals = !nodes[node.var()].is_parameter;
  }
  node.reads = node.op == Op::load || node.op == Op::reduce;
  if ((op_table::rows[static_cast<int>(node.op)].traits & op_table::costly) != 0) {
    node.costly = !is_division(node.op) || nodes[node.rhs()].op != Op::constant;
  }
  for (int i = 0; i < node.operands.count; ++i) {
    const ExprNode& operand = nodes[node.operands.first[i].expr];
    // NOLINTNEXTLINE(readability-use-std-min-max): a call costs constant evaluation more.
    if (operand.last_var > node.last_var) {
      node.last_var = operand.last_var;
    }
    if (operand.depth >= node.depth) {
      node.depth = operand.depth + 1;
    }
    if (operand.reads) {
      node.reads = true;
      node.gathers |= operand.gathers || node.op == Op::load;
    }
    node.has_locals |= operand.has_locals;
    node.costly |= operand.costly;
  }
  // The key that orders the terms of a sum. Terms that load sort last, and a term sorts after its
  // own operands and after all older variables.
  const auto depth = static_cast<std::uint64_t>(node.depth < 255 ? node.depth : 255);
  node.order = static_cast<std::uint64_t>(node.reads) << 63U |
               static_cast<std::uint64_t>(node.last_var) << 40U | depth << 32U | node.hash >> 32U;
  if (node.op == Op::constant) {
    node.range = {node.payload, node.payload};
  } else {
    node.range = node.type == Type::index ? index_range(nodes, node) : range_of(node.type);
  }
}

}  // namespace weft::detail
