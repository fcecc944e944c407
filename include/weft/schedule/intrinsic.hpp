// Declares a tensor intrinsic: a user's function, and the computation that it stands for.
// lower/nest/tensorize.hpp matches loops against that computation.
#pragma once

#include <utility>

#include <weft/schedule/settings.hpp>
#include <weft/te/opaque.hpp>

namespace weft::detail {

/// A value of `tensor_intrinsic`.
template <class T>
concept DeclaresIntrinsic = requires(const T& intrinsic, ScheduleState& state) {
  { intrinsic.declare(state) } -> std::same_as<Text>;
};

/// Whether `loads` read all of `input`, and nothing outside it.
constexpr bool reads_exactly(Program& program, const Vector<ExprId>& loads, BufferId input) {
  const Vector<ExprId>& shape = program[input].shape;
  bool is_read = false;
  Vector<Range> ranges;
  ranges.assign(shape.size(), {plus_infinity, minus_infinity});
  for (const ExprId load : loads) {
    is_read = is_read || program[load].buffer() == input;
    for (int i = 0; program[load].buffer() == input && i < shape.size(); ++i) {
      ranges[i] = hull(ranges[i], program[program[load].index(i)].range);
    }
  }
  for (int i = 0; i < shape.size(); ++i) {
    is_read = is_read && ranges[i].min == 0 &&
              program.is_constant(plus(program, shape[i], -1), ranges[i].max);
  }
  return is_read;
}

/// Why `intrinsic` cannot stand for its computation; empty if it can.
constexpr Text intrinsic_mistake(Graph& graph, const Intrinsic& intrinsic) {
  Program& program = graph.program;
  const Operation& operation = graph[intrinsic.computation];
  const Formula& formula = operation.formula;
  if (operation.kind != OperationKind::compute || formula.values.size() != 1 ||
      operation.outputs.size() != 1 || formula.predicate != ExprId::none ||
      !formula.results.empty()) {
    return {"its computation must be one compute with one output, which is a plain expression or ",
            "a whole reduction with no where"};
  }
  if (intrinsic.update != ExternalId::none && !operation.reduces()) {
    return {"only a reduction has a reset and an update; give just the body"};
  }
  Vector<VarId> vars = operation.axes;
  vars.append(formula.reduce_axes);
  for (const VarId var : vars) {
    if (program[program[var].min].op != Op::constant ||
        program[program[var].max].op != Op::constant) {
      return {"the extents of its computation must be integers"};
    }
  }
  const Vector<ExprId> loads = loads_in(program, formula);
  for (const ExprId load : loads) {
    if (!intrinsic.inputs.contains(program[load].buffer())) {
      return {"its computation reads ", program[program[load].buffer()].name,
              ", which is not among its buffers; add it"};
    }
  }
  for (const BufferId input : intrinsic.inputs) {
    if (graph[graph.producer(input)].kind != OperationKind::placeholder ||
        !reads_exactly(program, loads, input)) {
      return {"its buffer ", program[input].name,
              " must be a placeholder of just the size that the computation reads"};
    }
  }
  return {};
}

/// Whether the schedule has it already. It is an error if that is another of the same name.
constexpr bool knows_intrinsic(ScheduleState& state, const Intrinsic& wanted,
                               SourceLocation where) {
  const int known = primitives::find_intrinsic(state, wanted.name);
  if (known >= 0 && (state.intrinsics[known].fingerprint != wanted.fingerprint ||
                     state.intrinsics[known].function_types != wanted.function_types)) {
    state.program.fail(
        {"two different intrinsics are named ", wanted.name, "; give each its own name"}, where);
  }
  return known >= 0;
}

constexpr void add_intrinsic(ScheduleState& state, Intrinsic intrinsic, SourceLocation where) {
  if (state.program.failed()) {
    return;
  }
  const Text mistake = intrinsic_mistake(state, intrinsic);
  if (!mistake.empty()) {
    state.program.fail({"tensor_intrinsic(", intrinsic.name, "): ", mistake}, where);
    return;
  }
  state.intrinsics.push_back(std::move(intrinsic));
}

}  // namespace weft::detail
