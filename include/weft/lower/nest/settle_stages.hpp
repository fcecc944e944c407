// Gives default places to the stages that a schedule has left alone, before bound inference.
//
// A stage that prefers inlining is inlined, unless it is scheduled, is an argument, or has
// something attached. The stages of a scan's step are attached to its loop over time, and its
// initial values go where the scan does. Any placement that would break that order is refused.
//
//   B = A + 1 (prefers inlining);  C[i] = B[i] * 2    →    C[i] = (A[i] + 1) * 2
#pragma once

#include <weft/schedule/legality.hpp>

namespace weft::detail {

/// An initial value goes where its scan does, and a step's stage inside the loop over time.
constexpr void place_in_scan(ScheduleState& state, OperationId id) {
  const Operation& operation = state[id];
  StageState& stage = state.stage(id);
  const OperationId host = state.axes[stage.host_loop].stage;
  const bool is_initial = operation.scan == OperationId::none;
  const OperationId scan =
      is_initial ? state.producer(state.program[operation.outputs[0]].home) : operation.scan;
  const bool is_at_time = host == OperationId::none || (host == scan && !is_initial);
  if (lives_in_scan(state.program, operation) && (stage.inlined || !is_at_time)) {
    state.program.fail({operation.name, " is kept in the memory of the scan ", state[scan].name,
                        ", so it cannot be moved or inlined; move the scan instead"},
                       operation.where);
  } else if (!is_at_time && state[host].scan != scan) {
    state.program.fail(
        {operation.name, " is part of a step of ", state[scan].name, ", but is computed in ",
         state[host].name, ", which is not; move the scan instead"},
        operation.where);
  } else if (is_at_time && !stage.inlined) {
    stage.host_loop = is_initial ? state.stage(scan).host_loop : state.stage(scan).axes[0];
  }
}

constexpr void place_default_stages(ScheduleState& state, const Vector<OperationId>& operations) {
  for (const OperationId id : operations) {
    const Operation& operation = state[id];
    if (operation.prefers_inlining && !state.stage(id).scheduled && !state.is_argument(id) &&
        !has_attached_stages(state, id) && !lives_in_scan(state.program, operation)) {
      state.stage(id).inlined = true;
    }
    if (operation.has_formula() &&
        (operation.scan != OperationId::none || lives_in_scan(state.program, operation))) {
      place_in_scan(state, id);
    }
  }
}

}  // namespace weft::detail
