// Applies what a plan declares about an argument's view. The kernel is compiled for the declared
// strides, and the call checks them:
//
//   declare(A).stride(0, 64):    A[i * A.stride0 + j]  →  A[i * 64 + j], if A.stride0 == 64
#pragma once

#include <weft/ir/describe.hpp>
#include <weft/ir/function.hpp>
#include <weft/schedule/state.hpp>

namespace weft::detail {

/// The position of the promise about `argument`, or -1. That of an `inout` may name either tensor.
constexpr int find_promise(ScheduleState& state, const KernelArgument& argument) {
  int found = -1;
  for (int i = 0; i < state.promises.size(); ++i) {
    const BufferId tensor = state.promises[i].tensor;
    if (tensor == argument.tensor || tensor == argument.replaces) {
      if (found >= 0) {
        state.program.fail({"declare(", state.program[tensor].name,
                            "): both tensors of an inout are declared; declare one"});
      }
      found = i;
    }
  }
  return found;
}

constexpr void check_promises_are_used(ScheduleState& state) {
  for (const BufferPromise& promise : state.promises) {
    bool is_used = false;
    for (const KernelArgument& argument : state.arguments) {
      is_used = is_used || promise.tensor == argument.tensor || promise.tensor == argument.replaces;
    }
    if (!is_used) {
      state.program.fail({"declare(", state.program[promise.tensor].name,
                          "): it is not an argument; add it to args, or arrange its ",
                          "memory with storage_align and transform_layout"});
    }
  }
}

/// Returns the checks. Requires: the parameter has a variable for each extent, and for each stride
/// but the last.
constexpr Vector<Requirement> apply_promise(Program& program, const BufferPromise& promise,
                                            Parameter& parameter) {
  Buffer& buffer = program[parameter.buffer];
  const int rank = parameter.extents.size();
  parameter.alignment = promise.alignment;
  parameter.offset = promise.offset;
  if (rank > 0 && !program.is_constant(promise.strides.back(), 1)) {
    parameter.strides.push_back(
        program.add_var({.name = {buffer.name, ".stride", rank - 1}, .is_parameter = true}));
    buffer.strides.back() = program.use(parameter.strides.back());
  }
  ExprId is_empty = program.boolean(false);
  for (const VarId extent : parameter.extents) {
    is_empty = either(program, is_empty, equal(program, program.use(extent), program.index(0)));
  }
  Vector<Requirement> checks;
  for (int i = 0; i < rank; ++i) {
    const ExprId is_single = equal(program, program.use(parameter.extents[i]), program.index(1));
    const ExprId actual = buffer.strides[i];
    if (const ExprId declared = promise.strides[i];
        declared != ExprId::none && declared != actual) {
      // A stride that is never taken can be anything.
      const ExprId matches =
          either(program, either(program, is_empty, is_single), equal(program, actual, declared));
      checks.push_back({matches,
                        {"argument ", buffer.name, ": stride ", i, " must equal ",
                         describe(program, declared), ", as declared"},
                        actual,
                        declared});
      buffer.strides[i] = declared;
    }
    if (promise.broadcasts[i]) {
      if (is_written(parameter.kind)) {
        program.fail({"declare(", buffer.name, "): only an input can be broadcast"});
      }
      buffer.strides[i] =
          choose(program, is_single, program.index(0), buffer.strides[i], Guarding::no);
    }
  }
  return checks;
}

}  // namespace weft::detail
