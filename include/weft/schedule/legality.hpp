// The checks that primitives share, and the wording of a refusal.
#pragma once

#include <weft/schedule/state.hpp>
#include <weft/support/id_map.hpp>

namespace weft::detail {

constexpr bool exists(const ScheduleState& state, AxisId axis) {
  return axis != AxisId::none && axis < state.axes.next_id();
}

constexpr OperationId require_stage(ScheduleState& state, const Name& name, SourceLocation where) {
  if (!state.has(name)) {
    state.program.fail({"the plan has no tensor named ", name.view(), "; check the name, and ",
                        "call args before you look for a stage"},
                       where);
  }
  return state.named(name);
}

/// As in `split(k, 4) on C`.
constexpr Text describe(const ScheduleState& state, const Call& call) {
  Text text{name_of(call.primitive), "("};
  const char* separator = "";
  if (call.other != OperationId::none) {
    text.append({state[call.other].name});
    separator = ", ";
  }
  for (const AxisId loop : call.loops) {
    text.append({separator, exists(state, loop) ? state.axes[loop].name.view() : "?"});
    separator = ", ";
  }
  const bool parts = call.primitive == Primitive::split_into_parts;
  for (const std::int64_t factor : call.factors) {
    text.append({separator, parts ? "nparts(" : "", factor, parts ? ")" : ""});
  }
  text.append({") on ", state[call.stage].name});
  return text;
}

/// Reports `call`, then the cause and the fix. Returns false.
constexpr bool refuse(ScheduleState& state, const Call& call, TextPieces reason) {
  return state.program.fail({describe(state, call), ": ", Text(reason)}, call.where);
}

/// The stage is computed by loops of its own.
constexpr bool check_has_loops(ScheduleState& state, const Call& call, OperationId id) {
  const Operation& operation = state[id];
  if (operation.kind == OperationKind::placeholder) {
    return refuse(state, call,
                  {operation.name, " is a placeholder, which nothing computes; schedule a stage ",
                   "that reads it"});
  }
  if (operation.kind == OperationKind::opaque) {
    return refuse(state, call, {operation.name, " is opaque, and runs as it was written"});
  }
  if (state.stage(id).inlined) {
    return refuse(
        state, call,
        {operation.name, " is inlined, so it has no loops; call compute_root on it first"});
  }
  return true;
}

/// The call's loops are distinct, current loops of `owner`.
constexpr bool check_loops(ScheduleState& state, const Call& call, OperationId owner) {
  for (int i = 0; i < call.loops.size(); ++i) {
    const AxisId loop = call.loops[i];
    if (!exists(state, loop)) {
      return refuse(state, call, {"the loop is not from this schedule; take one from axes()"});
    }
    const AxisState& axis = state.axes[loop];
    if (axis.stage != owner) {
      return refuse(state, call,
                    {axis.name, " is an axis of ", state[axis.stage].name, ", not of ",
                     state[owner].name, "; take it from s[", state[owner].name, "].axes()"});
    }
    if (!state.stage(owner).loops.contains(loop)) {
      return refuse(state, call,
                    {axis.name, " has been split or fused; use the loops that replaced it"});
    }
    if (call.loops.find(loop) != i) {
      return refuse(state, call, {axis.name, " is given twice; name each loop once"});
    }
  }
  return true;
}

/// Nothing refers to the call's loops, so they can be replaced.
constexpr bool check_replaceable(ScheduleState& state, const Call& call) {
  if (state.stage(call.stage).relations.size() >= max_reshapes) {
    return refuse(state, call,
                  {"the stage has had ", max_reshapes, " splits and fusions, which is the limit"});
  }
  for (const AxisId loop : call.loops) {
    const AxisState& axis = state.axes[loop];
    if (axis.kind != LoopKind::serial) {
      return refuse(state, call,
                    {axis.name, " is already ", name_of(axis.kind),
                     "; shape the loops first, then say how they run"});
    }
    if (axis.attached_stages > 0 || state.stage(call.stage).accumulator_loop == loop) {
      return refuse(state, call,
                    {"a stage or an accumulator is placed at ", axis.name,
                     "; shape the loops before compute_at and cache_write"});
    }
  }
  return true;
}

/// A change that a call is about to make to one loop.
struct LoopChange {
  AxisId loop = AxisId::none;
  LoopKind kind = LoopKind::serial;
  bool gains_storage = false;
};

/// With `loops` in this order and `change` made, the lanes of a vectorized loop need no threads,
/// vectors or storage of their own.
constexpr bool check_vector_nesting(ScheduleState& state, const Call& call,
                                    const Vector<AxisId>& loops, const LoopChange& change = {}) {
  const AxisState* vectorized = nullptr;
  for (const AxisId loop : loops) {
    const AxisState& axis = state.axes[loop];
    const LoopKind kind = loop == change.loop ? change.kind : axis.kind;
    if (vectorized != nullptr && (kind == LoopKind::vectorized || kind == LoopKind::parallel)) {
      return refuse(
          state, call,
          {"the ", name_of(kind), " loop ", axis.name, " would be inside the vectorized loop ",
           vectorized->name, "; vectorize only the inner one"});
    }
    vectorized = kind == LoopKind::vectorized ? &axis : vectorized;
    const bool has_storage = axis.attached_stages > 0 ||
                             state.stage(axis.stage).accumulator_loop == loop ||
                             (loop == change.loop && change.gains_storage);
    if (vectorized != nullptr && has_storage) {
      return refuse(
          state, call,
          {"each lane of the vectorized loop ", vectorized->name, " would need its own storage at ",
           axis.name, "; place that at an outer loop, or inline it"});
    }
  }
  return true;
}

/// Whether `consumer` reads `producer`, directly or through other stages.
constexpr bool depends_on(ScheduleState& state, OperationId consumer, OperationId producer) {
  if (state.stage(producer).known_dependent == consumer) {
    return true;
  }
  // Searching twice as far as needed, and noting the finds, keeps a long chain at one host linear.
  int enough = INT32_MAX;
  IdMap<OperationId, bool> seen;
  Vector<OperationId> pending{consumer};
  for (int next = 0; next < pending.size() && next < enough; ++next) {
    for (const OperationId input : state.stage(pending[next]).formula.inputs) {
      if (!seen.get(input)) {
        seen.set(input, true);
        pending.push_back(input);
        state.stage(input).known_dependent = consumer;
        enough = input == producer ? 2 * next : enough;
      }
    }
  }
  return seen.get(producer);
}

}  // namespace weft::detail
