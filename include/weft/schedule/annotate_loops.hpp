// Primitives that say how a loop runs.
#pragma once

#include <weft/schedule/legality.hpp>
#include <weft/schedule/state.hpp>

namespace weft::detail::primitives {

/// Makes a serial loop parallel, vectorized or unrolled.
/// Requires: only an unrolled loop may reduce; the inside of a vectorized loop stays plain.
constexpr Outcome annotate(ScheduleState& state, const Call& call, LoopKind kind) {
  AxisState& axis = state.axes[call.loops[0]];
  if (axis.kind != LoopKind::serial && axis.kind != kind) {
    refuse(state, call,
           {axis.name, " is already ", name_of(axis.kind), "; split it to get a loop for each"});
  } else if (axis.reduces && kind != LoopKind::unrolled) {
    refuse(state, call,
           {"its iterations all reduce into one element; rfactor ", axis.name, " first"});
  } else if (check_vector_nesting(state, call, state.stage(call.stage).loops,
                                  {.loop = call.loops[0], .kind = kind})) {
    axis.kind = kind;
  }
  return {};
}

}  // namespace weft::detail::primitives
