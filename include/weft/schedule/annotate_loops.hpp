// The primitives that say how a loop runs: `parallel`, `vectorize`, `unroll` and `bind`.
//
//   for i < n:                  parallel for i < n:
//     for j < 8:          →       vectorized for j < 8:
//       C[i, j] = ..                C[i, j] = ..
//
// They only mark the loop, and lowering acts on the mark. The iterations of a spatial loop write
// different elements, so they can run in any order. Those of a reduction loop share an accumulator,
// so it can only be unrolled, or bound to threads as a cross-thread reduction.
#pragma once

#include <weft/schedule/legality.hpp>
#include <weft/schedule/state.hpp>

namespace weft::detail::primitives {

/// Gives a serial loop another kind.
/// Requires: one that reduces is unrolled, or bound to threads; the inside of a vectorized loop
/// stays plain.
constexpr Outcome annotate(ScheduleState& state, const Call& call, LoopKind kind) {
  AxisState& axis = state.axes[call.loops[0]];
  if (kind == LoopKind::parallel && state.target.is_gpu()) {
    refuse(state, call, {"the target is a GPU; bind the loop to its blocks or threads"});
  } else if (axis.kind != LoopKind::serial && axis.kind != kind) {
    refuse(state, call,
           {axis.name, " is already ", is_bound(axis.kind) ? "bound to " : "", name_of(axis.kind),
            "; split it to get a loop for each"});
  } else if (axis.reduces && is_thread(kind) && state[call.stage].reducer.is_ordered) {
    refuse_regrouping(state, call);
  } else if (axis.reduces && kind != LoopKind::unrolled && !is_thread(kind)) {
    refuse(state, call,
           {"its iterations all reduce into one element; rfactor ", axis.name, " first"});
  } else if (check_vector_nesting(state, call, state.stage(call.stage).loops,
                                  {.loop = call.loops[0], .kind = kind})) {
    axis.kind = kind;
  }
  return {};
}

template <LoopKind kind>
constexpr Outcome annotate_as(ScheduleState& state, const Call& call) {
  return annotate(state, call, kind);
}

/// for i: ..  →  each block or thread runs one iteration. With no loop, one thread runs the stage.
/// Requires: as above; the stage has no other loop on that index.
/// Lowering checks the rest, which depends on where the stage is computed.
constexpr Outcome bind(ScheduleState& state, const Call& call) {
  if (!is_gpu_index(call.factors[0])) {
    refuse(state, call, {"that is no value of gpu::Index"});
    return {};
  }
  const LoopKind kind = bound_kind(call.factors[0]);
  StageState& stage = state.stage(call.stage);
  for (const AxisId loop : stage.loops) {
    if (state.axes[loop].kind == kind && is_launched(kind) && !call.loops.contains(loop)) {
      refuse(state, call,
             {state.axes[loop].name, " is bound to it already; fuse the two loops, ",
              "or choose another index"});
      return {};
    }
  }
  if (!call.loops.empty()) {
    annotate(state, call, kind);
  }
  stage.is_bound = stage.is_bound || (is_launched(kind) && !state.program.failed());
  return {};
}

}  // namespace weft::detail::primitives
