// Statement nodes.
#pragma once

#include <cstdint>

#include <weft/ir/expr.hpp>
#include <weft/support/vector.hpp>

namespace weft::detail {

/// `none` is the statement that does nothing.
enum class StmtId : std::int32_t { none };

enum class StmtKind : std::uint8_t { block, loop, branch, let, allocate, store };
enum class LoopKind : std::uint8_t { serial, parallel, unrolled, vectorized };

constexpr const char* name_of(LoopKind kind) {
  constexpr const char* names[] = {"serial", "parallel", "unrolled", "vectorized"};
  return names[static_cast<int>(kind)];
}

/// A loop counts `var` from 0 up to `extent`, and does nothing if that is zero or negative.
struct StmtNode {
  StmtKind kind;
  LoopKind loop_kind;
  VarId var;               ///< Bound by a loop or a let.
  ExprId target;           ///< The element that a store writes, in the form of a load.
  ExprId operand;          ///< Read it through the accessors below.
  Span<StmtId> children;   ///< A block's statements; otherwise use the accessors.
  Span<BufferId> buffers;  ///< What an allocation provides to its body.
  int depth;               ///< The longest path to a store; derived when the node is made.

  constexpr ExprId extent() const { return operand; }     // loop
  constexpr ExprId condition() const { return operand; }  // branch
  constexpr ExprId value() const { return operand; }      // let, store
  constexpr StmtId body() const { return children.first[0]; }
  constexpr StmtId otherwise() const { return children.first[1]; }  // branch
};

}  // namespace weft::detail
