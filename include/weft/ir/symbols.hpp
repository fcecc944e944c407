// Variables and buffers: the named things that expressions refer to.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/ir/expr.hpp>
#include <weft/support/text.hpp>
#include <weft/support/vector.hpp>

namespace weft::detail {

/// A variable has one range wherever it is in scope, so proofs need no context. Its limits mention
/// only older variables, which gives the prover its order of elimination.
struct Var {
  Text name;
  Type type = Type::index;
  int lanes = 1;
  bool is_parameter = false;  ///< Fixed for a whole call.
  ExprId min = ExprId::none;  ///< Inclusive, or none
  ExprId max = ExprId::none;  ///< Inclusive, or none
  ExprId use = ExprId::none;  ///< A memo of `Program::use`
  /// Of a loop over all the partial results of an `rfactor`, whose iterations are only ever
  /// combined (lower/vector/lane_reductions.hpp). A hint, and not saved.
  bool may_regroup = false;
  std::int64_t estimate = 0;  ///< Of a dim, if the user gave one. A hint, and not saved.
};

/// A buffer's memory scope. A local buffer is one thread's accumulator, and is written in full.
enum class Scope : std::uint8_t { global, local };

/// Where a buffer's memory comes from.
enum class Storage : std::uint8_t {
  undecided,
  argument,
  stack,
  workspace,
  task_workspace,
  shared,  ///< The shared memory of a GPU's thread block
  warp,    ///< Shared memory, with a slice for each row of threads along x
};

constexpr bool is_in_block(Storage storage) {
  return storage == Storage::shared || storage == Storage::warp;
}

/// The element at `index` lives at `Σ (index - origin) · stride`.
struct Buffer {
  Text name;
  Type type = Type::float32;
  Scope scope = Scope::global;
  Storage storage = Storage::undecided;
  Vector<ExprId> shape{};    ///< The tensor's whole domain
  Vector<ExprId> origin{};   ///< The first element held; empty for all zeros
  Vector<ExprId> extents{};  ///< The size allocated, in terms of parameters alone
  Vector<ExprId> strides{};
  ExprId size = ExprId::none;      ///< In elements
  ExprId offset = ExprId::none;    ///< In bytes, into shared memory or its part of the workspace
  BufferId home = BufferId::none;  ///< The buffer that it aliases, if it has no memory itself
  /// Of accumulators and carries: the tensor that they are part of. A hint, and not saved.
  BufferId stands_for = BufferId::none;
  bool is_carry = false;     ///< Of a long sum, and so seldom touched. A hint, and not saved.
  bool may_regroup = false;  ///< A running sum in it may be added in any order. Not saved either.
};

/// Looks up expressions and variables, as `Program` does for the headers that it includes.
template <class T>
concept NodeStore = requires(const T& nodes) {
  { nodes[ExprId{}] } -> std::same_as<const ExprNode&>;
  { nodes[VarId{}] } -> std::same_as<const Var&>;
};

}  // namespace weft::detail
