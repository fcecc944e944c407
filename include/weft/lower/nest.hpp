// One stage's loops, with their real extents, between scheduling and the final statements.
#pragma once

#include <weft/arith/interval.hpp>
#include <weft/lower/region.hpp>
#include <weft/schedule/state.hpp>

namespace weft::detail {

struct NestLoop {
  AxisId axis;
  VarId var;
  ExprId extent;
  LoopKind kind;
  bool reduces;
  bool rigid;  ///< Unrolled or a few vectors long: its extent stays a constant.
};

/// A condition that keeps a ragged split within its axis. A depth counts the loops outside.
struct NestGuard {
  ExprId condition;
  int depth;
  bool reduces;
  bool pads;  ///< Only the write-back obeys it: the accumulator is computed as a whole tile.
};

struct LoopNest {
  bool computed = false;   ///< False if the stage is inlined, or if nothing reads it
  Vector<NestLoop> loops;  ///< Outermost first
  Vector<NestGuard> guards;
  Vector<ExprId> coordinates;  ///< The element computed, in terms of the loops
  Vector<ExprId> values;       ///< The stage's formula, in terms of the loops
  ExprId predicate = ExprId::none;
  ExprId no_terms = ExprId::none;  ///< Whether a reduction is empty
  int accumulator_depth = -1;      ///< Or -1

  /// The position of the first reduction loop at or inside `depth`; if none, the number of loops.
  constexpr int first_reduction(int depth) const {
    while (depth < loops.size() && !loops[depth].reduces) {
      ++depth;
    }
    return depth;
  }
};

using Nests = Arena<OperationId, LoopNest>;

}  // namespace weft::detail
