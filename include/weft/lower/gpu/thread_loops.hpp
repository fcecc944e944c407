// Lowers a bound loop to the iterations that one thread runs. The first loop to be bound to an
// index sets its extent, and a longer one is distributed cyclically. With 32 threads:
//
//   thread_x i < 32: S(i)     →    S(thread_x)
//   thread_x i < 100: S(i)    →    for n < 4: if thread_x + 32 * n < 100: S(thread_x + 32 * n)
//
// Each iteration runs in exactly one thread, and neighbouring threads take neighbouring iterations,
// so their accesses coalesce.
#pragma once

#include <cstdint>

#include <weft/isa/mma.hpp>
#include <weft/lower/nest/device.hpp>
#include <weft/schedule/legality.hpp>

namespace weft::detail {

/// Of a tensor core's accumulators, a thread holds two rows, 8 apart, and two pairs of columns.
constexpr ThreadIterations fragment_iterations(Program& program, ExprId lane, bool is_rows) {
  const ExprId side = program.index(tile_side);
  if (is_rows) {
    return {program.index(2), divide_down(program, lane, quad_lanes), quarter_side, false, side};
  }
  const ExprId in_quad = binary(program, Op::floor_mod, lane, program.index(quad_lanes));
  return {program.index(4), affine(program, in_quad, 2, 0), quarter_side, true, side};
}

/// The loops from that of the `tensorize` inwards are plain, and but for those of one iteration,
/// are the three of a tile.
constexpr bool check_tile_loops(ScheduleState& state, const Call& call,
                                const IdMap<AxisId, ExprId>& extents) {
  const Vector<AxisId>& loops = state.stage(call.stage).loops;
  int spatial_loops = 0;
  int reduction_loops = 0;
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
    if (is_side) {
      ++(axis.reduces ? reduction_loops : spatial_loops);
    }
  }
  return (spatial_loops == 2 && reduction_loops == 1) ||
         refuse(state, call,
                {"it takes two spatial loops and one that reduces, each of 16; reorder them to be "
                 "innermost"});
}

/// Distributes the bound loops of one stage over blocks and threads.
class LoopBinder {
 public:
  constexpr LoopBinder(ScheduleState& state, Nests& nests, OperationId id)
      : state_(state),
        program_(state.program),
        id_(id),
        nest_(nests[id]),
        grid_(nests[nest_.launch].grid) {}

  constexpr ThreadIterations bound(AxisId id, ExprId extent) {
    const AxisState& axis = state_.axes[id];
    nest_.bound.push_back(axis.kind);
    if (axis.reduces) {
      nest_.crossed.push_back(axis.kind);
    }
    Grid::Index& index = is_launched(axis.kind) ? grid_[axis.kind] : grid_.add(program_, axis.kind);
    const bool sets_extent = index.extent == ExprId::none;
    if (sets_extent) {
      Grid::set_extent(program_, index, is_block(axis.kind) ? extent : thread_count(id, extent));
    }
    if (sets_extent || proves_at_most(program_, extent, index.extent)) {
      return {program_.index(1), program_.use(index.var), 0, false, index.extent};
    }
    const std::int64_t threads = program_[index.extent].bits();
    const ExprId iterations = divide_up(program_, extent, threads);
    return {iterations, program_.use(index.var), threads, false,
            mul(program_, iterations, index.extent)};
  }

  constexpr ThreadIterations of_tile(bool is_rows) {
    Grid::Index& index = grid_[LoopKind::thread_x];
    if (is_rows) {
      take_warp(index);
    }
    return fragment_iterations(program_, Grid::value(program_, index), is_rows);
  }

 private:
  static constexpr std::int64_t max_virtual_threads = 16;

  constexpr void take_warp(Grid::Index& index) {
    if (index.extent == ExprId::none) {
      Grid::set_extent(program_, index, program_.index(warp_size));
    }
    if (nest_.bound.contains(index.kind) || !program_.is_constant(index.extent, warp_size)) {
      refuse(state_, state_.trace[state_.setting(id_, Primitive::tensorize)],
             {"they need all of thread_x, and 32 threads along it; bind the tiles to thread_y and "
              "thread_z"});
    }
    nest_.bound.push_back(index.kind);
  }

  /// How many the loops so far have made.
  constexpr std::int64_t virtual_threads() const {
    std::int64_t count = 1;
    for (const Grid::Index& index : grid_.indices) {
      if (index.kind == LoopKind::virtual_thread && index.extent != ExprId::none) {
        count *= program_[index.extent].bits();
      }
    }
    return count;
  }

  /// The first stage to bind a loop to some threads decides how many there are.
  constexpr ExprId thread_count(AxisId id, ExprId extent) {
    const LoopKind kind = state_.axes[id].kind;
    const DeviceLimits& limits = state_.target.device;
    std::int64_t limit = kind == LoopKind::thread_z ? limits.threads_z : limits.threads;
    if (kind == LoopKind::virtual_thread) {
      limit = max_virtual_threads / virtual_threads();
    }
    const std::int64_t count = greater(greatest_value(program_, extent), 1);
    for (const Call& call : state_.trace) {
      if (count > limit && call.primitive == Primitive::bind && call.loops.contains(id)) {
        Text cause{" is over the limit of ", limit};
        if (count == plus_infinity) {
          cause = {" has no constant bound"};
        }
        refuse(state_, call,
               {"its extent ", describe(program_, extent), cause,
                "; split it, and bind the inner loop"});
      }
    }
    return program_.index(lesser(count, limit));
  }

  ScheduleState& state_;
  Program& program_;
  OperationId id_;
  LoopNest& nest_;
  Grid& grid_;
};

}  // namespace weft::detail
