// Settings: the primitives that change no loop, such as `store_at`, `storage_align`, `prefetch` and
// `tensorize`. A call is checked and recorded here, and lowering reads it from the trace:
//
//   P.compute_at(Q, y); P.store_root()  →  a sliding window over y (lower/nest/windows.hpp)
//
// What later calls could still change is checked in lowering.
#pragma once

#include <cstdint>

#include <weft/schedule/cache.hpp>
#include <weft/schedule/place_stages.hpp>

namespace weft::detail::primitives {

/// The memory is Weft's to arrange.
constexpr bool check_owns_memory(ScheduleState& state, const Call& call) {
  const Operation& operation = state[call.stage];
  if (state.is_argument(call.stage)) {
    return refuse(state, call,
                  {operation.name, " is an argument, so its memory is the caller's; describe that ",
                   "with s.declare, or apply this to a stage that it copies"});
  }
  for (const BufferId output : operation.outputs) {
    if (state.program[output].home != BufferId::none) {
      return refuse(state, call, {operation.name, " is kept in the memory of its scan"});
    }
  }
  return true;
}

/// Requires: the stage is no argument.
constexpr bool check_scope(ScheduleState& state, const Call& call) {
  const std::int64_t scope = call.factors[0];
  if (!has_row(scope_names, scope)) {
    return refuse(state, call, {"that is no value of MemoryScope"});
  }
  return check_owns_memory(state, call);
}

/// Makes the stride of an axis `offset` more than a multiple of `factor`.
/// Requires: the stage is no argument; the axis is a dimension; 0 <= offset < factor.
constexpr bool check_storage_align(ScheduleState& state, const Call& call) {
  if (!exists(state, call.loops[0]) || !state.stage(call.stage).axes.contains(call.loops[0])) {
    return refuse(state, call, {"the axis is no dimension of the tensor; take it from axes()"});
  }
  if (call.factors[0] < 1 || call.factors[0] > max_factor || call.factors[1] < 0 ||
      call.factors[1] >= call.factors[0]) {
    return refuse(state, call,
                  {"give a factor from 1 to ", max_factor, ", and an offset from 0 up to it"});
  }
  return check_owns_memory(state, call);
}

/// Keeps the memory further out than the stage is computed, so that iterations share what overlaps.
/// Requires: the stage is no argument, and no part of a scan; the host depends on it.
constexpr bool check_store_at(ScheduleState& state, const Call& call) {
  if (state[call.stage].scan != OperationId::none) {
    return refuse(state, call,
                  {"a stage of a scan's step keeps nothing for the next; make it a state"});
  }
  return check_owns_memory(state, call) &&
         (call.primitive != Primitive::store_at || check_host(state, call));
}

/// Requires: the stage depends on the tensor; the distance is small.
constexpr bool check_prefetch(ScheduleState& state, const Call& call) {
  constexpr std::int64_t furthest = 1 << 16;
  if (const int rank = state.program[state.output(call.other, 0)].shape.size();
      call.primitive == Primitive::prefetch_along &&
      (call.factors[0] < 0 || call.factors[0] >= rank)) {
    return refuse(state, call, {state[call.other].name, " has no such dimension; count from 0"});
  }
  if (call.factors.back() < 0 || call.factors.back() > furthest) {
    return refuse(state, call, {"the distance is out of range; give one from 0 to ", furthest});
  }
  return depends_on(state, call.stage, call.other) ||
         refuse(state, call,
                {state[call.stage].name, " does not depend on ", state[call.other].name,
                 "; name a tensor that it reads"});
}

constexpr bool check_pragma(ScheduleState& state, const Call& call) {
  if (call.text.empty() || call.text.view().starts_with(marker_prefix)) {
    return refuse(state, call, {"give it a name that does not begin with weft."});
  }
  if (call.text.view() == resident_blocks_pragma && (call.factors[0] < 1 || call.factors[0] > 32)) {
    return refuse(state, call, {"give a number of blocks from 1 to 32"});
  }
  if (call.text.view() == pipeline_pragma &&
      (call.factors[0] < 2 || call.factors[0] > max_pipeline_stages)) {
    return refuse(state, call, {"give a number of stages from 2 to ", max_pipeline_stages});
  }
  if (call.text.view() == carry_pragma && call.factors[0] < 0) {
    return refuse(state, call, {"give a number of additions, or 0 for no carries"});
  }
  return true;
}

/// Requires: the stage is a user's own, and no part of a scan. Lowering checks that no element
/// that is left out is read.
constexpr bool check_store_predicate(ScheduleState& state, const Call& call) {
  const Operation& operation = state[call.stage];
  if (operation.kind != OperationKind::compute || operation.scan != OperationId::none ||
      state.program[operation.outputs[0]].home != BufferId::none) {
    return refuse(state, call,
                  {"a scan or a schedule needs all of ", operation.name,
                   "; put the predicate on a tensor of your own"});
  }
  return check_expression(state, call, Type::boolean);
}

constexpr int find_intrinsic(const ScheduleState& state, const Text& name) {
  int position = state.intrinsics.size() - 1;
  while (position >= 0 && state.intrinsics[position].name.view() != name.view()) {
    --position;
  }
  return position;
}

/// Requires: the intrinsic is known, and suits the target; the stage has no other. Lowering matches
/// the loops.
constexpr bool check_tensorize(ScheduleState& state, const Call& call) {
  const bool is_built_in = call.text.view() == gpu::tensor_cores;
  if (state.target.is_gpu() && !is_built_in) {
    return refuse(state, call, {"a GPU cannot call the host's functions; use gpu::tensor_cores"});
  }
  if (state.target.is_gpu() && !is_ampere_or_later(state.target)) {
    return refuse(state, call, {"they need compute capability 8.0; choose a later target"});
  }
  if (!is_built_in && find_intrinsic(state, call.text) < 0) {
    return refuse(state, call,
                  {"the plan has no intrinsic of that name; pass the intrinsic itself, ",
                   "or give it to s.declare first"});
  }
  return state.setting(call.stage, Primitive::tensorize) < 0 ||
         refuse(state, call, {"the stage is tensorized already; keep one of the two calls"});
}

constexpr bool check_transform_layout(ScheduleState& state, const Call& call) {
  return check_owns_memory(state, call) && check_layout(state, call, call.stage);
}

constexpr bool check_condition(ScheduleState& state, const Call& call) {
  return check_expression(state, call, Type::boolean);
}

constexpr bool needs_no_check(ScheduleState& /*state*/, const Call& /*call*/) { return true; }

/// If `check` accepts the call, its stage keeps it for lowering.
template <bool (*check)(ScheduleState&, const Call&)>
constexpr Outcome setting(ScheduleState& state, const Call& call) {
  if (check(state, call)) {
    state.stage(call.stage).settings.push_back(state.trace.size());
    if (call.primitive == Primitive::set_store_predicate) {
      state.store_predicates.push_back(state.trace.size());
    } else if (!call.loops.empty() && !form_of(call.primitive).names_dimension) {
      state.axes[call.loops[0]].has_setting = true;
    }
  }
  return {};
}

/// For when `args` comes after them.
constexpr void check_settings_again(ScheduleState& state) {
  for (const Call& call : state.trace) {
    if (form_of(call.primitive).arranges_memory) {
      check_owns_memory(state, call);
    }
  }
}

/// The calls from here to the end of the variant change a copy of the schedule so far.
/// Requires: `args` has been called; no variant is open.
constexpr Outcome begin_variant(ScheduleState& state, const Call& call) {
  if (state.arguments.empty() || !state.open_variant.empty()) {
    refuse(state, call,
           {"it must come after args, and outside any other; join conditions with &&"});
  } else if (check_expression(state, call, Type::boolean)) {
    state.adopt_new_operations();
    state.open_variant.push_back({call.expression, state.decisions()});
  }
  return {};
}

constexpr Outcome end_variant(ScheduleState& state, const Call& call) {
  if (state.open_variant.empty()) {
    refuse(state, call, {"none has begun"});
    return {};
  }
  state.variants.push_back({state.open_variant[0].condition, state.decisions()});
  for (const OperationId id : state.order) {
    if (state[id].kind == OperationKind::derived &&
        !state.open_variant[0].decisions.order.contains(id)) {
      state.retire(id);
    }
  }
  state.restore(state.open_variant[0].decisions);
  state.open_variant = {};
  return {};
}

}  // namespace weft::detail::primitives
