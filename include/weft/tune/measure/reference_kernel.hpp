// Builds the reference kernel, whose outputs each candidate must match.
#pragma once

#include <weft/lower/gpu/tensor_cores.hpp>
#include <weft/runtime/interpret/interpret.hpp>
#include <weft/runtime/jit/jit.hpp>
#include <weft/schedule/automatic.hpp>
#include <weft/tune/task.hpp>

namespace weft::detail::tuning {

/// Makes a float sum accumulate in double, as `reference` does. A long sequential sum in float
/// would be less accurate than the candidates that it is to judge.
inline void sum_in_double(ScheduleState& state, OperationId id) {
  Program& program = state.program;
  Operation& operation = state[id];
  Formula& formula = operation.formula;
  Reducer wide;
  const ExprId total =
      wide.add_accumulator(program, convert(program, Type::float64, operation.reducer.identity[0]));
  const ExprId term = wide.add_term(program, Type::float64);
  wide.merged = {binary(program, Op::add, total, term)};
  operation.reducer = wide;
  formula.values[0] = convert(program, Type::float64, formula.values[0]);

  const BufferId sum =
      program.add_buffer({.name = {operation.name, ".total"}, .type = Type::float64});
  const ExprId narrowed = convert(program, Type::float32, program.load(sum, {}));
  LoadRewriter to_sum(program, [&](ExprId load) {
    return operation.accumulators.contains(program[load].buffer()) ? narrowed : load;
  });
  for (ExprId& result : formula.results) {
    result = to_sum(result);
  }
  if (formula.results.empty()) {
    formula.results = {narrowed};
  }
  operation.accumulators = {sum};
  state.stage(id).formula = formula;
}

/// `reference` would take minutes for a large task. Such a task is compiled instead, with a
/// schedule that reorders no reduction.
inline RuntimeKernel reference_kernel_for(const AnyPlan& definition, double operations,
                                          const JitOptions& options) {
  if (operations < 1e6) {
    return reference(definition);
  }
  const auto plan = [&](Schedule& s) {
    definition(s);
    ScheduleState& state = state_of(s);
    for (const OperationId id : state.order) {
      if (is_float_sum(state.program, state[id].reducer)) {
        sum_in_double(state, id);
      }
    }
    schedule_injective(s);
  };
  return jit(plan, options);
}

}  // namespace weft::detail::tuning
