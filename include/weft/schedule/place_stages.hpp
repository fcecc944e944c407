// The primitives that say where a stage is computed: `compute_root`, `compute_at` and
// `compute_inline`. They trade recomputation for locality. With Q[i] = P[i] + P[i + 1]:
//
//   compute_root               compute_at(Q, i)             compute_inline
//
//   for i < n + 1:             for i < n:                   for i < n:
//     P[i] = f(i)                for x in [i, i + 1]:         Q[i] = f(i) + f(i + 1)
//   for i < n:                     P[x] = f(x)
//     Q[i] = P[i] + P[i + 1]     Q[i] = P[i] + P[i + 1]
//
// A definition is pure, so computing an element again gives the same value. These only record the
// choice: bound inference finds the region that each iteration needs.
#pragma once

#include <cstdint>

#include <weft/schedule/legality.hpp>
#include <weft/schedule/state.hpp>
#include <weft/te/write_out.hpp>

namespace weft::detail::primitives {

constexpr bool check_not_output(ScheduleState& state, const Call& call) {
  return !state.is_argument(call.stage) ||
         refuse(state, call,
                {state[call.stage].name, " is an output, so it must be computed whole; take it ",
                 "out of args, or leave it at the root"});
}

/// Computes the stage once, before its consumers. This is the default.
constexpr Outcome compute_root(ScheduleState& state, const Call& call) {
  StageState& stage = state.stage(call.stage);
  if (stage.host_loop != AxisId::none) {
    --state.axes[stage.host_loop].attached_stages;
  }
  stage.host_loop = AxisId::none;
  stage.inlined = false;
  return {};
}

constexpr bool check_host(ScheduleState& state, const Call& call) {
  const Text& name = state[call.stage].name;
  if (call.other == call.stage) {
    return refuse(state, call, {"a stage cannot be inside itself; name a stage that reads ", name});
  }
  if (!depends_on(state, call.other, call.stage)) {
    return refuse(
        state, call,
        {state[call.other].name, " does not depend on ", name, "; name a stage that reads it"});
  }
  return check_not_output(state, call) && check_has_loops(state, call, call.other);
}

constexpr bool check_compute_at(ScheduleState& state, const Call& call) {
  return check_host(state, call) &&
         check_vector_nesting(state, call, state.stage(call.other).loops,
                              {call.loops[0], state.axes[call.loops[0]].kind, true});
}

/// Computes, in each iteration of another stage's loop, the part that the iteration reads.
/// Requires: the stage is no output; the host depends on it; the loop is outside any vectorized
/// one. Lowering checks that every consumer is inside the loop, since later calls can move them.
constexpr Outcome compute_at(ScheduleState& state, const Call& call) {
  const AxisId loop = call.loops[0];
  if (!check_compute_at(state, call)) {
    return {};
  }
  compute_root(state, call);
  state.stage(call.stage).host_loop = loop;
  state.stage(call.stage).host_call = state.trace.size();
  ++state.axes[loop].attached_stages;
  return {};
}

/// Initial ones, or those after them. Each read of an inlined scan may be a copy of all of them.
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
  if (steps.op != Op::constant || first.op != Op::constant) {
    return {"a scan can be inlined only if its number of steps is a constant; use compute_at"};
  }
  const std::int64_t later = steps.bits() - first.bits();
  if (first.bits() < 1 || later < 0 || greater(first.bits(), later) > most_inlined_steps) {
    return {"it has ",
            first.bits(),
            " initial steps and ",
            later,
            " more, and can be inlined with up to ",
            most_inlined_steps,
            " of each; use compute_at"};
  }
  for (const OperationId id : state.order) {
    if (id == scan || scan_of(state, id) != scan || !state[id].has_formula()) {
      continue;
    }
    if (state[id].reduces() || has_attached_stages(state, id)) {
      return {"its stage ", state[id].name,
              " reduces, or has a stage in its loops; use compute_at"};
    }
    if (state[id].scan == scan && !has_constant_lags(state, id)) {
      return {"its stage ", state[id].name,
              " reads a step that is not a constant distance back; use compute_at"};
    }
  }
  return {};
}

/// P[i] = f(i), Q[i] = P[i + 1]  →  Q[i] = f(i + 1). A short scan is inlined with all of its
/// stages. Requires: the stage is no output and no long reduction; nothing is placed in its loops.
constexpr Outcome compute_inline(ScheduleState& state, const Call& call) {
  if (!check_not_output(state, call)) {
    return {};
  }
  if (state[call.stage].kind == OperationKind::scan) {
    if (const Text reason = why_scan_cannot_be_inlined(state, call.stage); !reason.empty()) {
      refuse(state, call, {reason});
      return {};
    }
  }
  if (state[call.stage].reduces() &&
      !can_write_out(state.program, state[call.stage].reducer, state.stage(call.stage).formula)) {
    const std::int64_t most = most_terms_written_out(state.program, state[call.stage].reducer,
                                                     state.stage(call.stage).formula.predicate);
    Text exception{" if it has such a condition on its terms"};
    if (most > 0) {
      exception = {" unless its number of terms is a constant from 1 to ", most};
    }
    refuse(state, call,
           {"a reduction needs loops of its own", exception,
            "; use compute_at on the innermost loop of its consumer"});
    return {};
  }
  for (const AxisId loop : state.stage(call.stage).loops) {
    if (state.axes[loop].attached_stages > 0) {
      refuse(state, call,
             {"another stage is computed at its loop ", state.axes[loop].name,
              "; move that stage first"});
      return {};
    }
  }
  compute_root(state, call);
  state.stage(call.stage).inlined = true;
  return {};
}

}  // namespace weft::detail::primitives
