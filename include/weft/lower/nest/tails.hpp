// The two tail strategies that compute more than was asked, and when each is safe. For a split of
// 10 iterations by 4:
//
//   shift_inwards:  [0, 3], [4, 7], [6, 9]     The last two blocks must not run at the same time.
//   round_up:       [0, 3], [4, 7], [8, 11]    The buffer must be Weft's to make longer.
//
// Neither applies to a reduction axis, which would take some terms twice.
#pragma once

#include <weft/lower/nest/nest.hpp>
#include <weft/schedule/axis_algebra.hpp>
#include <weft/schedule/legality.hpp>

namespace weft::detail {

constexpr bool mentions(Program& program, ExprId id, VarId var) {
  IntervalAnalysis alone(program);
  alone.relax(var);
  return alone.varies(id);
}

/// A condition that is true only if `guard` is, at all points that `inner` relaxes.
constexpr ExprId holds_throughout(Program& program, IntervalAnalysis& inner, ExprId guard) {
  const ExprNode& test = program[guard];
  if (!inner.varies(guard)) {
    return guard;
  }
  if (test.op != Op::less || program[test.lhs()].type != Type::index) {
    return program.boolean(false);
  }
  const ExprId excess = inner.bound(sub(program, test.lhs(), test.rhs()), Side::upper);
  return excess == ExprId::none ? program.boolean(false) : less(program, excess, program.index(0));
}

/// The last two blocks overlap, so one must be done before the other starts.
constexpr void shift_tail(ScheduleState& state, const AxisRelation& relation,
                          const AxisAlgebra& algebra, const Grid& grid, LoopNest& nest) {
  nest.repeats = true;
  for (const Grid::Index& index : grid.indices) {
    if (index.extent != ExprId::none &&
        (mentions(state.program, algebra.values.get(relation.outer), index.var) ||
         mentions(state.program, algebra.values.get(relation.inner), index.var))) {
      refuse(state, state.trace[relation.call],
             {"its last two blocks overlap, and the iterations of ", name_of(index.kind),
              " would work on both at once; use Tail::guard"});
    }
  }
  const NestLoop* obstacle = nullptr;
  for (const NestLoop& loop : nest.loops) {
    const bool counts_blocks =
        mentions(state.program, algebra.values.get(relation.outer), loop.var);
    const bool is_within = mentions(state.program, algebra.values.get(relation.inner), loop.var);
    if (loop.reduces || (loop.kind == LoopKind::parallel && (counts_blocks || is_within)) ||
        (loop.kind == LoopKind::vectorized && counts_blocks)) {
      obstacle = &loop;
    }
    if (counts_blocks && obstacle != nullptr) {
      refuse(state, state.trace[relation.call],
             {"its last two blocks overlap, and the ",
              obstacle->reduces ? "reduction" : name_of(obstacle->kind), " loop ",
              state.axes[obstacle->axis].name, " would work on both at once; use Tail::guard"});
      return;
    }
  }
}

/// What is past the end needs memory that nothing else uses.
constexpr void round_tail_up(ScheduleState& state, OperationId id, const AxisRelation& relation,
                             const AxisAlgebra& algebra, LoopNest& nest) {
  bool is_shared = state.is_argument(id) || state.setting(id, Primitive::store_at) >= 0 ||
                   state.setting(id, Primitive::store_root) >= 0;
  for (const BufferId output : state[id].outputs) {
    is_shared = is_shared || state.program[output].home != BufferId::none;
  }
  if (is_shared) {
    refuse(state, state.trace[relation.call],
           {"it would write past the end of memory that is the caller's, a scan's or a window's; ",
            "use Tail::shift_inwards or Tail::guard"});
  }
  if (nest.multiples.empty()) {
    nest.multiples.assign(state[id].axes.size(), state.program.index(1));
  }
  const bool counts_parts = relation.kind == AxisRelation::Kind::split_into_parts;
  nest.multiples[state.axes[relation.whole].position] =
      algebra.extents.get(counts_parts ? relation.outer : relation.inner);
}

}  // namespace weft::detail
