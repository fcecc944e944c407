// The checks that primitives share, and the wording of a refusal.
#pragma once

#include <weft/schedule/state.hpp>
#include <weft/support/id_map.hpp>
#include <weft/te/reduce.hpp>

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

/// Whether it is inlined itself, or as a part of a scan.
constexpr bool is_inlined(const ScheduleState& state, OperationId id) {
  const OperationId scan = id == OperationId::none ? id : scan_of(state, id);
  return state.stage(id).inlined || (scan != OperationId::none && state.stage(scan).inlined);
}

/// Whether a stage is attached to one of its loops, or a setting names one.
constexpr bool has_attached_stages(const ScheduleState& state, OperationId id) {
  bool found = false;
  for (const AxisId loop : state.stage(id).loops) {
    found = found || state.axes[loop].attached_stages > 0 || state.axes[loop].has_setting;
  }
  return found;
}

constexpr bool exists(const ScheduleState& state, AxisId axis) {
  return axis != AxisId::none && axis < state.axes.next_id();
}

/// `name` is that of a stage, or of one of its outputs.
constexpr OperationId require_stage(ScheduleState& state, const Name& name, SourceLocation where) {
  if (state.has(name)) {
    return state.named(name);
  }
  for (const OperationId id : state.order) {
    for (const BufferId output : state[id].outputs) {
      if (state.program[output].name.view() == name.view()) {
        return id;
      }
    }
  }
  state.program.fail({"the plan has no tensor named ", name.view(), "; check the name, and ",
                      "call args before you look for a stage"},
                     where);
  return OperationId::none;
}

/// As in `split(k, 4) on C`.
constexpr Text describe(const ScheduleState& state, const Call& call) {
  Text arguments;
  const auto add = [&](TextPieces argument) {
    arguments.append({arguments.empty() ? "" : ", "});
    arguments.append(argument);
  };
  if (call.other != OperationId::none) {
    add({state[call.other].name});
  }
  for (const AxisId loop : call.loops) {
    add({exists(state, loop) ? state.axes[loop].name.view() : "?"});
  }
  if (!call.text.empty() && call.primitive != Primitive::rename) {
    add({call.text});
  }
  if (call.expression != ExprId::none) {
    add({describe(state.program, call.expression)});
  }
  const FactorKind kind = form_of(call.primitive).factor_kind;
  for (const std::int64_t factor : call.factors) {
    if (kind == FactorKind::scope && has_row(scope_names, factor)) {
      add({scope_names[factor]});
    } else if (kind == FactorKind::gpu_index && is_gpu_index(factor)) {
      add({name_of(bound_kind(factor))});
    } else if (kind == FactorKind::parts) {
      add({"nparts(", factor, ")"});
    } else {
      add({factor});
    }
  }
  if (call.tail != Tail::guard && has_row(tail_names, call.tail)) {
    add({tail_names[static_cast<int>(call.tail)]});
  }
  return {name_of(call.primitive), "(", arguments, has_stage(call.primitive) ? ") on " : ")",
          state[call.stage].name};
}

/// Reports `call`, then the cause and the fix. Returns false.
constexpr bool refuse(ScheduleState& state, const Call& call, TextPieces reason) {
  return state.program.fail({describe(state, call), ": ", Text(reason)}, call.where);
}

constexpr bool refuse_regrouping(ScheduleState& state, const Call& call) {
  return refuse(
      state, call,
      {"a fold keeps the order of its terms; if that order does not matter, use ", "comm_reducer"});
}

/// Refuses a stage that was made inside a `specialize` that has ended.
constexpr bool check_is_present(ScheduleState& state, const Call& call) {
  for (int i = 0; !state.variants.empty() && i < 2; ++i) {
    const OperationId id = i == 0 ? call.stage : call.other;
    if (id != OperationId::none && !state.order.contains(id)) {
      return refuse(
          state, call,
          {state[id].name, " is part of a specialization that has ended; schedule it in there"});
    }
  }
  return true;
}

/// Whether a trace can hold `id`: all its nodes are plain operators, and as a tree it has at most
/// `budget` of them. They are subtracted from `budget`.
constexpr bool fits_in_trace(const Program& program, ExprId id, int& budget) {
  const ExprNode& node = program[id];
  bool fits = --budget >= 0 && (node.op == Op::affine || is_trace_term(node.op)) && !node.reads;
  for (const Operand& operand : node.operands) {
    fits = fits && fits_in_trace(program, operand.expr, budget);
  }
  return fits;
}

/// A trace writes an expression out as a tree, which can be far larger than its shared nodes.
inline constexpr int max_traced_expression_nodes = 256;

/// The call's expression has the type `type`, and is known before the stage runs.
constexpr bool check_expression(ScheduleState& state, const Call& call, Type type) {
  const ExprNode& node = state.program[call.expression];
  if (node.type != type) {
    return refuse(state, call,
                  {type == Type::boolean ? "it takes a condition; compare the value, as in x != 0"
                                         : "a factor is made of integers and dims"});
  }
  FreeVariables used(state);
  used.visit(call.expression);
  const bool has_axes = form_of(call.primitive).extra == Extra::predicate;
  int budget = max_traced_expression_nodes;
  if (!fits_in_trace(state.program, call.expression, budget) || (!has_axes && node.has_locals) ||
      used.first_outside(state[call.stage].axes) != VarId::none) {
    return refuse(state, call,
                  {"it takes a short expression of operators on numbers and parameters",
                   has_axes ? ", and the axes" : "", "; it cannot read tensors"});
  }
  return true;
}

/// A scan runs its steps one after another, and so all of its stages keep time outermost.
constexpr bool check_keeps_time(ScheduleState& state, const Call& call) {
  const Operation& operation = state[call.stage];
  const bool is_scan = operation.kind == OperationKind::scan;
  if (!is_scan && operation.scan == OperationId::none) {
    return true;
  }
  const PrimitiveForm& form = form_of(call.primitive);
  const int position = call.loops.find(state.stage(call.stage).axes[0]);
  const bool stays_outermost = position == 0 && !is_scan && form.time_axis == TimeAxis::if_first;
  if (position >= 0 && form.time_axis != TimeAxis::allowed && !stays_outermost) {
    return refuse(
        state, call,
        {"the time axis of a scan keeps its order; schedule the other axes of its updates"});
  }
  return !is_scan || form.suits_scan ||
         refuse(state, call,
                {"a scan is only a loop over time; apply this to the stages of its step"});
}

/// The stage is computed by loops of its own.
constexpr bool check_has_loops(ScheduleState& state, const Call& call, OperationId id) {
  const Operation& operation = state[id];
  if (operation.kind == OperationKind::placeholder || operation.kind == OperationKind::state) {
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
  if (is_inlined(state, id)) {
    return refuse(state, call,
                  {operation.name, " is part of the inlined scan ", state[scan_of(state, id)].name,
                   ", so it has no loops; call compute_root on the scan first"});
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

/// Nothing refers to `loop`, so it can be replaced.
constexpr bool check_replaceable(ScheduleState& state, const Call& call, AxisId loop) {
  const AxisState& axis = state.axes[loop];
  if (axis.kind != LoopKind::serial) {
    return refuse(state, call,
                  {axis.name, " is already ", is_bound(axis.kind) ? "bound to " : "",
                   name_of(axis.kind), "; shape the loops first, then say how they run"});
  }
  if (axis.attached_stages > 0 || state.stage(call.stage).accumulator_loop == loop) {
    return refuse(state, call,
                  {"a stage or an accumulator is placed at ", axis.name,
                   "; shape the loops before compute_at and cache_write"});
  }
  return !axis.has_setting ||
         refuse(state, call,
                {"an earlier call names ", axis.name, "; shape the loops before ",
                 "store_at, prefetch, pragma and tensorize"});
}

/// As above, for all of the call's loops.
constexpr bool check_replaceable(ScheduleState& state, const Call& call) {
  if (state.stage(call.stage).relations.size() >= max_reshapes) {
    return refuse(state, call,
                  {"the stage has had ", max_reshapes, " splits and fusions, which is the limit"});
  }
  for (const AxisId loop : call.loops) {
    if (!check_replaceable(state, call, loop)) {
      return false;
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
    if (vectorized != nullptr && kind != LoopKind::serial && kind != LoopKind::unrolled) {
      return refuse(
          state, call,
          {"the ", name_of(kind), " loop ", axis.name, " would be inside the vectorized loop ",
           vectorized->name, "; fuse the two, or vectorize one and unroll the other"});
    }
    if (kind == LoopKind::vectorized) {
      vectorized = &axis;
    }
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
  // The search goes twice as far as it must, and memoizes what it finds. That keeps the total time
  // linear when a long chain of stages is attached to one consumer.
  int enough = INT32_MAX;
  IdMap<OperationId, bool> seen;
  Vector<OperationId> pending{consumer};
  for (int next = 0; next < pending.size() && next < enough; ++next) {
    for (const OperationId input : state.stage(pending[next]).formula.inputs) {
      if (!seen.get(input)) {
        seen.set(input, true);
        pending.push_back(input);
        state.stage(input).known_dependent = consumer;
        if (input == producer) {
          enough = 2 * next;
        }
      }
    }
  }
  return seen.get(producer);
}

}  // namespace weft::detail
