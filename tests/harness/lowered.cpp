// Lowering at run time. This is the only test file that compiles the passes to machine code.
#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <random>

#include <weft/lower/passes.hpp>
#include <weft/text/print.hpp>

#include "harness/machine.hpp"

namespace harness {
namespace {

std::string text_of(const ir::Text& text) { return std::string(text.view()); }

Array blank(Machine& machine, const ir::Vector<ir::ExprId>& shape) {
  Array array;
  std::int64_t size = 1;
  for (const ir::ExprId extent : shape) {
    array.extents.push_back(std::max<std::int64_t>(machine.evaluate(extent), 0));
    size *= array.extents.back();
  }
  array.elements.resize(size);
  return array;
}

/// Calls `visit` at each point of `axes`, in row-major order.
void for_each_point(Machine& machine, const ir::Program& program, const ir::Vector<ir::VarId>& axes,
                    int depth, const std::function<void()>& visit) {
  if (depth == axes.size()) {
    visit();
    return;
  }
  const ir::Var& axis = program[axes[depth]];
  for (std::int64_t i = machine.evaluate(axis.min); i <= machine.evaluate(axis.max); ++i) {
    machine.set(axes[depth], i);
    for_each_point(machine, program, axes, depth + 1, visit);
  }
}

std::vector<std::int64_t> evaluate_all(Machine& machine, const ir::Vector<ir::ExprId>& exprs) {
  std::vector<std::int64_t> values;
  for (const ir::ExprId expr : exprs) {
    values.push_back(machine.evaluate(expr));
  }
  return values;
}

std::vector<std::int64_t> evaluate_point(Machine& machine, const ir::Program& program,
                                         const ir::Operation& operation) {
  const ir::Formula& formula = operation.formula;
  if (!operation.reduces()) {
    return evaluate_all(machine, formula.values);
  }
  std::vector<std::int64_t> total = evaluate_all(machine, operation.reducer.identity);
  for_each_point(machine, program, operation.reduce_axes, 0, [&] {
    if (formula.predicate == ir::ExprId::none || machine.evaluate(formula.predicate) != 0) {
      for (int i = 0; i < formula.values.size(); ++i) {
        machine.set(operation.reducer.left[i], total[i]);
        machine.set(operation.reducer.right[i], machine.evaluate(formula.values[i]));
      }
      total = evaluate_all(machine, operation.reducer.merged);
    }
  });
  return total;
}

/// With -0.0 as 0.0: which of them a reduction or a `max` gives depends on the order.
Arrays outputs_of(Machine& machine, const ir::Function& function) {
  Arrays outputs;
  for (const ir::Parameter& parameter : function.parameters) {
    if (parameter.kind == ir::ParameterKind::output) {
      Array& array = outputs[text_of(parameter.name)] = machine.array(parameter.buffer);
      if (ir::is_float(parameter.type)) {
        const std::int64_t minus_zero = parameter.type == ir::Type::float32 ? INT32_MIN : INT64_MIN;
        std::ranges::replace(array.elements, std::optional(minus_zero), std::int64_t{0});
      }
    }
  }
  return outputs;
}

}  // namespace

Lowered::Lowered(const AnyPlan& plan, const weft::Target& target) : schedule_(target) {
  plan(schedule_);
  function_ = ir::lower_schedule(state_);
}

std::string Lowered::text() const { return ir::print(program(), function_.body); }

std::string Lowered::allocation(const std::string& stage) const {
  std::string extents;
  ir::for_each_stmt(program(), function_.body, [&](const ir::StmtNode& node) {
    for (const ir::BufferId id : node.buffers) {
      for (int i = 0; program()[id].name.view() == stage && i < program()[id].extents.size(); ++i) {
        extents += (i > 0 ? ", " : "") + text_of(ir::describe(program(), program()[id].extents[i]));
      }
    }
  });
  return extents;
}

Machine Lowered::machine_with(const Values& values) const {
  Machine machine(program());
  for (const ir::VarId var : state_.parameters) {
    machine.set(var, values.at(text_of(program()[var].name)));
  }
  return machine;
}

Arrays Lowered::make_inputs(const Values& values) const {
  Machine machine = machine_with(values);
  std::minstd_rand random;
  Arrays inputs;
  for (const ir::Parameter& parameter : function_.parameters) {
    if (parameter.kind != ir::ParameterKind::input) {
      continue;
    }
    Array& array = inputs[text_of(parameter.name)] =
        blank(machine, program()[parameter.buffer].shape);
    for (std::optional<std::int64_t>& element : array.elements) {
      const int value = static_cast<int>(random() % 15) - 5;
      element = value;
      if (parameter.type == ir::Type::float32) {
        element = ir::to_bits(static_cast<float>(value));
      } else if (parameter.type == ir::Type::float64) {
        element = ir::to_bits(static_cast<double>(value));
      }
    }
  }
  return inputs;
}

Arrays Lowered::run(const Values& values, const Arrays& inputs) const {
  Machine shapes = machine_with(values);
  Machine machine(program());
  for (const ir::Parameter& parameter : function_.parameters) {
    if (parameter.var != ir::VarId::none) {
      machine.set(parameter.var, values.at(text_of(parameter.name)));
      continue;
    }
    const bool is_input = parameter.kind == ir::ParameterKind::input;
    const Array& array = machine.array(parameter.buffer) =
        is_input ? inputs.at(text_of(parameter.name))
                 : blank(shapes, program()[parameter.buffer].shape);
    for (int i = 0; i < parameter.extents.size(); ++i) {
      machine.set(parameter.extents[i], array.extents[i]);
    }
    for (int i = 0; i < parameter.strides.size(); ++i) {
      machine.set(parameter.strides[i],
                  std::accumulate(array.extents.begin() + i + 1, array.extents.end(),
                                  std::int64_t{1}, std::multiplies()));
    }
  }
  for (const ir::Binding& binding : function_.bindings) {
    machine.set(binding.var, machine.evaluate(binding.value));
  }
  for (const ir::Requirement& requirement : function_.requirements) {
    if (machine.evaluate(requirement.condition) == 0) {
      throw weft::Error(text_of(requirement.message));
    }
  }
  machine.execute(function_.body);
  return outputs_of(machine, function_);
}

Arrays Lowered::reference(const Values& values, const Arrays& inputs) const {
  Machine machine = machine_with(values);
  for (const ir::OperationId id : state_.order) {
    const ir::Operation& operation = state_[id];
    if (inputs.contains(text_of(operation.name))) {
      machine.array(operation.outputs[0]) = inputs.at(text_of(operation.name));
    }
    if (operation.kind != ir::OperationKind::compute) {
      continue;
    }
    for (const ir::BufferId output : operation.outputs) {
      machine.array(output) = blank(machine, operation.shape);
    }
    std::size_t next = 0;
    for_each_point(machine, program(), operation.axes, 0, [&] {
      const std::vector<std::int64_t> results = evaluate_point(machine, program(), operation);
      for (int i = 0; i < operation.outputs.size(); ++i) {
        machine.array(operation.outputs[i]).elements.at(next) = results[i];
      }
      ++next;
    });
  }
  return outputs_of(machine, function_);
}

bool Lowered::is_right(const Values& values) const {
  const Arrays inputs = make_inputs(values);
  const Arrays outputs = run(values, inputs);
  return outputs == reference(values, inputs);
}

std::string plain_loops(const AnyPlan& plan) {
  weft::Schedule schedule(weft::cpu::avx2());
  plan(schedule);
  ir::ScheduleState& state = ir::state_of(schedule);
  const ir::Function function = ir::make_function(state);
  return ir::print(state.program, function.body);
}

std::unique_ptr<ir::FrozenFunction> freeze(const AnyPlan& plan, const weft::Target& target) {
  weft::Schedule schedule(target);
  plan(schedule);
  ir::ScheduleState& state = ir::state_of(schedule);
  const ir::Function function = ir::lower_schedule(state);
  auto frozen = std::make_unique<ir::FrozenFunction>();
  ir::Freezer(state.program, *frozen).run(function);
  return frozen;
}

std::string refusal(const AnyPlan& plan) {
  try {
    const Lowered lowered(plan);
  } catch (const weft::Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace harness
