// Weight prepacking: moves a `cache_read` of an input out of the kernel, so that the caller
// rearranges the input once and not in every call.
//
//   kernel(W, C): W.cache = pack(W); C = f(W.cache)    →    kernel(W.cache, C): C = f(W.cache)
//
// It is refused unless the copy is computed whole, and is the only stage that needs the input.
#pragma once

#include <weft/schedule/cache.hpp>
#include <weft/schedule/legality.hpp>

namespace weft::detail {

/// The `cache_read` that made the stage, or null.
constexpr const Call* copy_call_of(const ScheduleState& state, OperationId id) {
  for (const Call& call : state.trace) {
    if (call.primitive == Primitive::cache_read && call.made.stage == id) {
      return &call;
    }
  }
  return nullptr;
}

constexpr bool is_needed(ScheduleState& state, OperationId id) {
  for (const KernelArgument& argument : state.arguments) {
    if (const OperationId output = state.producer(argument.tensor);
        output == id || depends_on(state, output, id)) {
      return true;
    }
  }
  return false;
}

/// Why the stage cannot take the place of its source among the arguments; empty if it can.
constexpr Text obstacle_to_precomputing(ScheduleState& state, OperationId id) {
  const Call* call = copy_call_of(state, id);
  if (call == nullptr || state[call->other].kind != OperationKind::placeholder ||
      !state.is_argument(call->other)) {
    return {"it is no cache_read of an input; give the stage that cache_read returned"};
  }
  if (state.stage(id).host_loop != AxisId::none || state.stage(id).inlined ||
      !state.variants.empty() || !state.open_variant.empty()) {
    return {"it is not computed whole in every call; leave it at the root, and specialize nothing"};
  }
  for (const OperationId other : state.order) {
    const StageState& stage = state.stage(other);
    if (other != id &&
        (stage.formula.inputs.contains(call->other) || state.axes[stage.host_loop].stage == id) &&
        is_needed(state, other)) {
      return {state[other].name, " needs ", state[call->other].name, " too; make it read the copy"};
    }
  }
  for (const KernelArgument& argument : state.arguments) {
    if (argument.replaces == state.output(call->other, 0)) {
      return {state[call->other].name,
              " is an inout; only an input that stays the same can be copied ahead"};
    }
  }
  return {};
}

/// args(W, C), with C reading a copy of W  →  args(W.cache, C)
constexpr void precompute(ScheduleState& state, OperationId id, SourceLocation where) {
  Program& program = state.program;
  const Text obstacle = obstacle_to_precomputing(state, id);
  if (!obstacle.empty()) {
    program.fail({"precompute(", state[id].name, "): ", obstacle}, where);
    return;
  }
  const BufferId source = state.output(copy_call_of(state, id)->other, 0);
  const BufferId copy = state.output(id, 0);
  for (KernelArgument& argument : state.arguments) {
    if (argument.tensor == source) {
      argument.tensor = copy;
    }
  }
  for (int i = state.promises.size() - 1; i >= 0; --i) {
    if (state.promises[i].tensor == source) {
      state.promises.erase(i);
    }
  }
  BufferPromise dense{copy};
  ExprId stride = program.index(1);
  for (int i = program[copy].shape.size() - 1; i >= 0; --i) {
    dense.strides.insert(0, stride);
    dense.broadcasts.push_back(false);
    stride = mul(program, stride, program[copy].shape[i]);
  }
  state.promises.push_back(dense);
  state[id].kind = OperationKind::placeholder;
  state[id].formula = {};
  state.stage(id) = {};
}

}  // namespace weft::detail
