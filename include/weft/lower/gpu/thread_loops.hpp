// What is left of a bound loop for one thread: a loop over its share of the iterations.
#pragma once

#include <cstdint>

#include <weft/lower/nest/nest.hpp>
#include <weft/schedule/legality.hpp>

namespace weft::detail {

/// In its turn `n`, a thread runs iteration `first + stride * n`. For the columns of a tensor core,
/// it has pairs of iterations instead.
struct Share {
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

/// Of the sums of a tensor core, a thread holds two rows, 8 apart, and two pairs of columns.
constexpr Share tile_share(Program& program, ExprId lane, bool is_rows) {
  const ExprId side = program.index(tile_side);
  if (is_rows) {
    return {program.index(2), divide_down(program, lane, 4), 8, false, side};
  }
  const ExprId in_quad = binary(program, Op::floor_mod, lane, program.index(4));
  return {program.index(4), affine(program, in_quad, 2, 0), 8, true, side};
}

/// The loops from that of the `tensorize` inwards are plain, and but for those of one iteration,
/// are the three of a tile.
constexpr bool check_tile_loops(ScheduleState& state, const Call& call,
                                const IdMap<AxisId, ExprId>& extents) {
  const Vector<AxisId>& loops = state.stage(call.stage).loops;
  int counts[2]{};
  for (int i = loops.find(call.loops[0]); i < loops.size(); ++i) {
    const AxisState& axis = state.axes[loops[i]];
    const ExprId extent = extents.get(loops[i]);
    const bool is_side = state.program.is_constant(extent, tile_side);
    if (axis.kind != LoopKind::serial || axis.attached_stages > 0) {
      return refuse(
          state, call,
          {"the loop ", axis.name, " is annotated or holds a stage; leave the tile's loops plain"});
    }
    if (!is_side && !state.program.is_constant(extent, 1)) {
      return refuse(state, call,
                    {"the loop ", axis.name, " has the extent ", describe(state.program, extent),
                     "; split it by 16"});
    }
    counts[axis.reduces ? 1 : 0] += is_side ? 1 : 0;
  }
  return (counts[0] == 2 && counts[1] == 1) ||
         refuse(state, call,
                {"it takes two spatial loops and one that reduces, each of 16; reorder them to be "
                 "innermost"});
}

/// Serves the loops of one stage.
class LoopSharer {
 public:
  constexpr LoopSharer(ScheduleState& state, Nests& nests, OperationId id)
      : state_(state),
        program_(state.program),
        id_(id),
        nest_(nests[id]),
        grid_(nests[nest_.launch].grid) {}

  constexpr Share bound(AxisId id, ExprId extent) {
    const AxisState& axis = state_.axes[id];
    nest_.bound.push_back(axis.kind);
    if (axis.reduces) {
      nest_.crossed.push_back(axis.kind);
    }
    Grid::Index& index = is_launched(axis.kind) ? grid_[axis.kind] : grid_.add(program_, axis.kind);
    const bool sets_extent = index.extent == ExprId::none;
    if (sets_extent) {
      Grid::settle(program_, index, is_block(axis.kind) ? extent : thread_count(id, extent));
    }
    if (sets_extent || proves_at_most(program_, extent, index.extent)) {
      return {program_.index(1), program_.use(index.var), 0, false, index.extent};
    }
    const std::int64_t threads = program_[index.extent].bits();
    const ExprId iterations = divide_up(program_, extent, threads);
    return {iterations, program_.use(index.var), threads, false,
            mul(program_, iterations, index.extent)};
  }

  constexpr Share of_tile(bool is_rows) {
    Grid::Index& index = grid_[LoopKind::thread_x];
    if (is_rows) {
      take_warp(index);
    }
    return tile_share(program_, Grid::value(program_, index), is_rows);
  }

 private:
  static constexpr std::int64_t most_virtual_threads = 16;

  constexpr void take_warp(Grid::Index& index) {
    if (index.extent == ExprId::none) {
      Grid::settle(program_, index, program_.index(warp_size));
    }
    if (nest_.bound.contains(index.kind) || !program_.is_constant(index.extent, warp_size)) {
      refuse(state_, state_.trace[state_.setting(id_, Primitive::tensorize)],
             {"they need all of thread_x, and 32 threads along it; bind the tiles to thread_y and "
              "thread_z"});
    }
    nest_.bound.push_back(index.kind);
  }

  /// The first stage to bind a loop to some threads decides how many there are.
  constexpr ExprId thread_count(AxisId id, ExprId extent) {
    const LoopKind kind = state_.axes[id].kind;
    const DeviceLimits& limits = state_.target.device;
    std::int64_t limit = kind == LoopKind::thread_z ? limits.threads_z : limits.threads;
    if (kind == LoopKind::virtual_thread) {
      limit = most_virtual_threads / virtual_threads_;
    }
    const std::int64_t count = greater(greatest_value(program_, extent), 1);
    for (const Call& call : state_.trace) {
      if (count > limit && call.primitive == Primitive::bind && call.loops.contains(id)) {
        refuse(state_, call,
               {"its extent ", describe(program_, extent),
                count == plus_infinity ? Text{" has no constant bound"}
                                       : Text{" is over the limit of ", limit},
                "; split it, and bind the inner loop"});
      }
    }
    virtual_threads_ *= kind == LoopKind::virtual_thread ? lesser(count, limit) : 1;
    return program_.index(lesser(count, limit));
  }

  ScheduleState& state_;
  Program& program_;
  OperationId id_;
  LoopNest& nest_;
  Grid& grid_;
  std::int64_t virtual_threads_ = 1;
};

}  // namespace weft::detail
