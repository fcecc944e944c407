// Statement nodes.
#pragma once

#include <cstdint>

#include <weft/ir/expr.hpp>
#include <weft/support/enum_table.hpp>
#include <weft/support/vector.hpp>

namespace weft::detail {

/// `none` is the statement that does nothing.
enum class StmtId : std::int32_t { none };

enum class StmtKind : std::uint8_t {
  block,
  loop,
  branch,
  let,
  allocate,
  store,
  /// Calls an external function. Each child is an `argument` or a `text`.
  call,
  /// A `value`; or a view, whose first element is `target` and whose children are values: its
  /// extents, and then its strides.
  argument,
  text,        ///< A `label` that a call takes as a view of its bytes
  prefetch,    ///< Asks for the cache line of `target`, which may be outside its buffer.
  fence,       ///< Orders the non-temporal stores before it.
  annotation,  ///< Runs its body. Its `label` and its `value`, an index, are notes for passes.
  /// Waits for all threads of the block, and shows each what the others have stored. With a `value`
  /// of n, that leaves out the asynchronous stores since the n-th barrier before it.
  barrier,
};

enum class ExternalId : std::int32_t { none };

/// What sets a statement apart from others of its kind.
enum class StmtFlag : std::uint8_t {
  plain,
  non_temporal,  ///< A store that may bypass the caches
  masked,        ///< A vectorized loop whose partial vectors use masked accesses
  writes,        ///< A view that the function may write
  updates,       ///< A view that it also reads
  asynchronous,  ///< A store to shared memory that need not be complete before the next barrier
  warp,          ///< A barrier among the threads of each warp
};
constexpr bool suits_store(StmtFlag flag) {
  return flag == StmtFlag::plain || flag == StmtFlag::non_temporal ||
         flag == StmtFlag::asynchronous;
}

/// The loops over blocks and threads stand directly inside one another, in the order of
/// `grid_position`, and are one launch of a GPU kernel.
enum class LoopKind : std::uint8_t {
  serial,
  parallel,
  unrolled,
  vectorized,
  block_x,
  block_y,
  block_z,
  thread_x,
  thread_y,
  thread_z,
  virtual_thread,
};

/// What the iterations of a bound loop are given to.
enum class BoundTo : std::uint8_t { nothing, blocks, threads, virtual_threads };

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are the columns of a table.
struct LoopDescription {
  LoopKind value;
  const char* key;  ///< It is saved in files, so it never changes.
  BoundTo bound_to = BoundTo::nothing;
  int grid_position = -1;  ///< Among the loops of a launch, from the outermost
};

inline constexpr LoopDescription loop_descriptions[] = {
    {LoopKind::serial, "serial"},
    {LoopKind::parallel, "parallel"},
    {LoopKind::unrolled, "unrolled"},
    {LoopKind::vectorized, "vectorized"},
    {LoopKind::block_x, "block_x", BoundTo::blocks, 0},
    {LoopKind::block_y, "block_y", BoundTo::blocks, 1},
    {LoopKind::block_z, "block_z", BoundTo::blocks, 2},
    {LoopKind::thread_x, "thread_x", BoundTo::threads, 3},
    {LoopKind::thread_y, "thread_y", BoundTo::threads, 4},
    {LoopKind::thread_z, "thread_z", BoundTo::threads, 5},
    {LoopKind::virtual_thread, "virtual_thread", BoundTo::virtual_threads, 6},
};

static_assert(has_rows_in_order(loop_descriptions, LoopKind::virtual_thread));

constexpr const char* name_of(LoopKind kind) {
  return loop_descriptions[static_cast<int>(kind)].key;
}

constexpr int grid_position(LoopKind kind) {
  return loop_descriptions[static_cast<int>(kind)].grid_position;
}

constexpr bool is_bound(LoopKind kind) {
  return loop_descriptions[static_cast<int>(kind)].bound_to != BoundTo::nothing;
}

constexpr bool is_block(LoopKind kind) {
  return loop_descriptions[static_cast<int>(kind)].bound_to == BoundTo::blocks;
}

constexpr bool is_thread(LoopKind kind) {
  return loop_descriptions[static_cast<int>(kind)].bound_to == BoundTo::threads;
}

constexpr bool is_launched(LoopKind kind) {
  return is_bound(kind) && kind != LoopKind::virtual_thread;
}

/// A loop counts `var` from 0 up to `extent`, and does nothing if that is zero or negative.
struct StmtNode {
  StmtKind kind;
  LoopKind loop_kind;
  VarId var;               ///< Bound by a loop or a let.
  ExprId target;           ///< An element that is named and not read, in the form of a load
  ExprId operand;          ///< Read it through the accessors below.
  Span<StmtId> children;   ///< A block's statements; otherwise use the accessors.
  Span<BufferId> buffers;  ///< What an allocation provides to its body.
  int depth;               ///< The longest path to a store; derived when the node is made.
  int payload;             ///< Read it through the accessors below.

  constexpr StmtFlag flag() const { return static_cast<StmtFlag>(payload); }  // all but calls
  constexpr ExternalId external() const { return static_cast<ExternalId>(payload); }  // call
  constexpr LabelId label() const { return static_cast<LabelId>(payload); }  // annotation, text

  constexpr ExprId extent() const { return operand; }     // loop
  constexpr ExprId condition() const { return operand; }  // branch
  constexpr ExprId value() const { return operand; }  // let, store, argument, annotation, barrier
  constexpr StmtId body() const { return children.first[0]; }
  constexpr StmtId otherwise() const { return children.first[1]; }  // branch
};

}  // namespace weft::detail
