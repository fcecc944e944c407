// What lowering asks of a target that has blocks and threads.
//
// lower/gpu/ implements this, and only the run-time path includes that. So a program that calls
// `compile` parses no GPU pass, and there is still one bound inference and one table of passes.
#pragma once

#include <cstdint>

#include <weft/ir/function.hpp>
#include <weft/lower/nest/nest.hpp>

namespace weft::detail {

class Lanes;

/// The iterations of a loop that one thread runs: `first + stride * n` for each `n` up to
/// `iterations`. For the columns of a tensor core, it has pairs of iterations instead.
struct ThreadIterations {
  ExprId iterations = ExprId::none;
  ExprId first = ExprId::none;
  std::int64_t stride = 1;
  bool is_in_pairs = false;
  ExprId covered = ExprId::none;  ///< How many iterations all threads have between them

  constexpr ExprId iteration(Program& program, ExprId step) const {
    if (!is_in_pairs) {
      return add_scaled(program, first, step, stride);
    }
    const ExprId in_pair = binary(program, Op::floor_mod, step, program.index(2));
    return add_scaled(program, add(program, first, in_pair), divide_down(program, step, 2), stride);
  }
};

/// The tile of a stage that tensor cores compute.
struct TensorCoreTile {
  ScheduleState& state;
  const Nests& nests;
  OperationId stage;
  ExprId accumulator;           ///< An element of it
  Vector<BufferId>& fragments;  ///< A buffer for each factor, once they are made
};

/// Some accumulators of a tuple may be the same throughout the loops from `depth` inwards.
struct UniformAccumulators {
  int depth = -1;  ///< -1 if none are
  Vector<bool> varies{};
  /// Of all of them. Those that do not vary are at the first iteration of those loops.
  Vector<ExprId> elements{};
};

class DeviceLowering {
 public:
  // These serve bound inference.

  /// Chooses the stage's launch and memory scope. Requires: its consumers have been placed.
  virtual void place_stage(ScheduleState& state, Nests& nests, OperationId stage) const = 0;
  /// Guards the stage against the threads that have no work in it. Requires: all are inferred.
  virtual void choose_writers(ScheduleState& state, Nests& nests, OperationId stage) const = 0;
  virtual ThreadIterations bind_loop(ScheduleState& state, Nests& nests, OperationId stage,
                                     AxisId loop, ExprId extent) const = 0;

  // These serve tensor cores.

  virtual void check_tile(ScheduleState& state, const Call& tensorize,
                          const IdMap<AxisId, ExprId>& extents) const = 0;
  virtual ThreadIterations bind_tile_side(ScheduleState& state, Nests& nests, OperationId stage,
                                          bool is_rows) const = 0;
  /// Whether both factors are copies that can hold zeros past their ends.
  virtual bool can_pad_operands(ScheduleState& state, OperationId stage) const = 0;
  /// Whether both factors end where the reduce axis at `position` does.
  virtual bool ends_both_operands(ScheduleState& state, OperationId stage, int position) const = 0;
  /// The depth of the nest at which the operands are loaded.
  virtual int fragment_depth(const ScheduleState& state, const LoopNest& nest) const = 0;
  virtual StmtId load_fragments(const TensorCoreTile& tile, StmtId body) const = 0;
  virtual StmtId multiply_fragments(const TensorCoreTile& tile) const = 0;

  // These build other statements.

  /// Leaves the sum of all the threads' `accumulators` in those of the first thread.
  virtual StmtId reduce_across_threads(ScheduleState& state, const Nests& nests, OperationId stage,
                                       const Vector<ExprId>& accumulators) const = 0;
  virtual UniformAccumulators find_uniform_accumulators(
      ScheduleState& state, const Nests& nests, OperationId stage,
      const Vector<ExprId>& accumulators) const = 0;
  virtual StmtId copy(Program& program, BufferId from, BufferId to) const = 0;

  // These are passes, or parts of passes.

  virtual StmtId keep_fragments(Program& program, StmtId body) const = 0;
  virtual void plan_storage(Program& program, StmtId body) const = 0;
  virtual void check_limits(Program& program, const Target& target, Function& function) const = 0;
  virtual StmtId place_barriers(Program& program, StmtId body) const = 0;
  virtual StmtId inject_virtual_threads(Program& program, StmtId body) const = 0;
  virtual StmtId pair_stores(Program& program, StmtId body) const = 0;
  /// Only accesses to memory limit the lanes of a thread's vectors.
  virtual Type widest_access(const Program& program, StmtId body) const = 0;
  virtual StmtId vectorize_accesses(Program& program, Lanes& lanes, StmtId body) const = 0;
  virtual StmtId select_tile_instructions(Program& program, StmtId body) const = 0;
  virtual void check_kernel_arguments(Program& program, const Target& target,
                                      StmtId body) const = 0;

 protected:
  ~DeviceLowering() = default;
};

}  // namespace weft::detail
