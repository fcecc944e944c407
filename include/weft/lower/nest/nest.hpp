// One stage's loops, with their real extents, between scheduling and the final statements.
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/lower/nest/grid.hpp>
#include <weft/lower/nest/region.hpp>
#include <weft/schedule/state.hpp>

namespace weft::detail {

struct NestLoop {
  AxisId axis;
  VarId var;
  ExprId extent;
  LoopKind kind;
  bool reduces;
  bool rigid;  ///< Unrolled, tensorized or a few vectors long: its extent stays a constant.
  std::int64_t pipeline_stages = 2;  ///< How many buffers each of its double buffers really has
};

/// A condition that keeps a ragged split within its axis. A depth counts the loops outside.
struct NestGuard {
  ExprId condition;
  int depth;
  bool reduces;
  bool pads;  ///< Only the write-back obeys it: the accumulator is computed as a whole tile.
  /// The threads of a block disagree about it. All must still do their share of the stages that are
  /// attached, so it is around the stage's own innermost statement alone.
  bool diverges = false;

  constexpr bool covers_attached_stages() const { return !pads && !diverges; }
};

/// Storage folding: a circular buffer that keeps the latest `size` indices of one dimension.
struct Fold {
  BufferId buffer;
  int dimension;
  std::int64_t size;
  std::int64_t first = 0;  ///< An index that goes at the start of the buffer
};

/// A padded tile reads a copy past its end, where the copy then holds zeros.
struct Overrun {
  int dimension;
  std::int64_t distance;  ///< At most; `plus_infinity` if it is unknown
};

/// What starts each iteration of a loop.
struct LoopHint {
  AxisId loop;
  StmtId statement;
};

struct LoopNest {
  Region limit;            ///< In a scan, what it may compute in one step; otherwise empty
  Vector<NestLoop> loops;  ///< Outermost first
  Vector<NestGuard> guards;
  Vector<ExprId> coordinates;      ///< The element computed, in terms of the loops
  Formula formula;                 ///< The stage's, in terms of the loops
  ExprId no_terms = ExprId::none;  ///< Whether a reduction is empty

  // Each of these depths is -1 if there is no such thing.
  int accumulator_depth = -1;
  int results_depth = -1;  ///< Where the reduction is complete, and its epilogue is applied
  int intrinsic_depth = -1;
  int tensor_core_depth = -1;

  std::int64_t carry_period = -1;  ///< If a pragma has set it

  bool computed = false;     ///< False if the stage is inlined, or if nothing reads it
  bool repeats = false;      ///< A shifted tail computes some elements twice.
  bool masks = false;        ///< Partial vectors use masked accesses.
  Vector<ExprId> multiples;  ///< If a tail is rounded up, to what in each dimension

  AxisId storage_loop = AxisId::none;  ///< Where the outputs are allocated
  Vector<Fold> folds;
  ExprId next_iteration_runs = ExprId::none;  ///< Of the host's loop, with a double buffer
  Vector<LoopHint> prefetches;

  // These serve scans.
  Interval steps;                     ///< In one iteration of the loop that the scan is attached to
  ExprId newest_step = ExprId::none;  ///< That has run by the end of that iteration
  Vector<ExprId> carried;  ///< Where an update also keeps its element for later steps, newest first
  Vector<BufferId> carried_buffers;
  Vector<StmtId> first_carries;  ///< They fill those before the first step.

  // These serve GPUs.
  OperationId launch = OperationId::none;  ///< The outermost stage of the launch that it is in
  MemoryScope scope = MemoryScope::global;
  Grid grid;               ///< Of that stage alone
  Vector<LoopKind> bound;  ///< The GPU indices that its loops are bound to
  Vector<Overrun> overruns;
  Vector<LoopKind> crossed;  ///< Those of them that its reduction loops are bound to

  /// The position of the first reduction loop at or inside `depth`; if none, the number of loops.
  constexpr int first_reduction(int depth) const {
    while (depth < loops.size() && !loops[depth].reduces) {
      ++depth;
    }
    return depth;
  }

  /// Whether it computes points past the end of its region.
  constexpr bool pads() const {
    bool found = !multiples.empty();
    for (const NestGuard& guard : guards) {
      found = found || guard.pads;
    }
    return found;
  }
};

class DeviceLowering;

/// The nest of each stage.
struct Nests : Arena<OperationId, LoopNest> {
  constexpr explicit Nests(const DeviceLowering* device) : device(device) {}

  const DeviceLowering* device;  ///< Used only if the target is a GPU
};

/// A place in a stage's nest; the root if the stage is none.
struct Site {
  OperationId stage;
  int depth;
};

/// Just inside `loop`.
constexpr Site site_of(const ScheduleState& state, AxisId loop) {
  const OperationId stage = state.axes[loop].stage;
  return {stage, state.stage(stage).loops.find(loop) + 1};
}

/// Where a stage is computed.
constexpr Site site_of(const ScheduleState& state, OperationId stage) {
  return site_of(state, state.stage(stage).host_loop);
}

}  // namespace weft::detail
