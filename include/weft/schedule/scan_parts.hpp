// The stages that a scan is made of, and whether they can all be inlined with it.
#pragma once

#include <cstdint>

#include <weft/schedule/legality.hpp>

namespace weft::detail {

/// Whether the stage is stored in a scan's buffer, as an initial value or an update is.
constexpr bool lives_in_scan(const Program& program, const Operation& operation) {
  bool found = false;
  for (const BufferId output : operation.outputs) {
    found = found || program[output].home != BufferId::none;
  }
  return found;
}

/// The scan that the stage is, or is a part of; or none.
constexpr OperationId scan_of(const ScheduleState& state, OperationId id) {
  const BufferId home = state.program[state[id].outputs[0]].home;
  if (home != BufferId::none) {
    return state.producer(home);
  }
  return state[id].kind == OperationKind::scan ? id : state[id].scan;
}

/// After its initial steps. Each read of an inlined scan may be a copy of all of them.
inline constexpr std::int64_t most_inlined_steps = 16;

/// Whether `part` of a scan reads its states only a constant number of steps back, so that each
/// step is an expression of earlier ones.
constexpr bool has_constant_lags(ScheduleState& state, OperationId part) {
  Program& program = state.program;
  const Vector<ExprId> loads = loads_in(program, state.stage(part).formula);
  bool has = true;
  for (const ExprId load : loads) {
    if (state[state.producer(program[load].buffer())].kind == OperationKind::state) {
      const ExprId lag = sub(program, program.use(state[part].axes[0]), program[load].index(0));
      has = has && program[lag].op == Op::constant && program[lag].bits() > 0;
    }
  }
  return has;
}

/// Empty if it can be.
constexpr Text why_scan_cannot_be_inlined(ScheduleState& state, OperationId scan) {
  const ExprNode& steps = state.program[state.program[state[scan].outputs[0]].shape[0]];
  const ExprNode& first = state.program[state[scan].first_step];
  if (steps.op != Op::constant || first.op != Op::constant || first.bits() < 1 ||
      first.bits() > lesser(steps.bits(), most_inlined_steps) ||
      steps.bits() - first.bits() > most_inlined_steps) {
    return {"only a scan of a constant number of steps, up to ", most_inlined_steps,
            ", can be inlined; use compute_at"};
  }
  for (const OperationId id : state.order) {
    if (id == scan || scan_of(state, id) != scan || !state[id].has_formula()) {
      continue;
    }
    if (state[id].reduces() || has_attached_stages(state, id)) {
      return {"its stage ", state[id].name, " needs loops of its own; use compute_at"};
    }
    if (state[id].scan == scan && !has_constant_lags(state, id)) {
      return {"its stage ", state[id].name,
              " reads a step that is not a constant distance back; use compute_at"};
    }
  }
  return {};
}

}  // namespace weft::detail
