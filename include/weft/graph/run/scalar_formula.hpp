// Evaluates an operator on scalars straight from its definition. Each step of a recursion has a
// few, and the checked call of a kernel would cost many times what they do.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <weft/graph/run/operation.hpp>
#include <weft/runtime/interpret/evaluator.hpp>
#include <weft/support/subnormals.hpp>

namespace weft::graph::detail {

/// For one thread.
class ScalarFormula : private weft::detail::Evaluator {
 public:
  /// Null unless the operation and all of its stages are of scalars alone.
  static std::shared_ptr<ScalarFormula> of(const Operation& operation) {
    const auto is_scalar = [](const Type& type) { return type.shape().empty(); };
    if (operation.outputs.size() != 1 || !is_scalar(operation.outputs[0]) ||
        !std::ranges::all_of(operation.inputs, is_scalar)) {
      return nullptr;
    }
    auto plan = std::make_unique<Schedule>(cpu::generic());
    define_kernel(*plan, operation.function, operation.inputs);
    const weft::detail::ScheduleState& state = weft::detail::state_of(*plan);
    for (int id = first_stage; id < static_cast<int>(state.next_id()); ++id) {
      const weft::detail::Operation& stage = state[static_cast<weft::detail::OperationId>(id)];
      const bool is_input = std::cmp_less(id - first_stage, operation.inputs.size());
      const bool is_scalar_formula = stage.kind == weft::detail::OperationKind::compute &&
                                     !stage.reduces() && stage.shape.empty() &&
                                     stage.outputs.size() == 1;
      if (!is_input && !is_scalar_formula) {
        return nullptr;
      }
    }
    return std::make_shared<ScalarFormula>(std::move(plan), operation.inputs.size());
  }

  ScalarFormula(std::unique_ptr<Schedule> plan, std::size_t inputs)
      : Evaluator(weft::detail::state_of(*plan).program),
        plan_(std::move(plan)),
        state_(weft::detail::state_of(*plan_)),
        inputs_(inputs) {}

  /// Takes the inputs and then the output.
  void run(const std::vector<Tensor>& tensors) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      inputs_[i] = bits_at(tensors[i], 0);
    }
    const weft::detail::SubnormalsKept kept;
    invalidate_memo();
    const Tensor& output = tensors.back();
    weft::detail::store_bits(output.element_type(), output.storage()->data_on(nullptr),
                             element_of(state_.arguments.back().tensor));
  }

 private:
  static constexpr int first_stage = 1;  ///< The handle 0 stands for none.

  std::int64_t read(weft::detail::ExprId load, int /*lane*/) override {
    return element_of(program()[load].buffer());
  }

  /// The inputs are the first stages of the plan.
  std::int64_t element_of(weft::detail::BufferId tensor) {
    const weft::detail::OperationId stage = state_.producer(tensor);
    const auto position = static_cast<std::size_t>(stage) - first_stage;
    return position < inputs_.size() ? inputs_[position]
                                     : evaluate(state_[stage].formula.values[0]);
  }

  std::unique_ptr<Schedule> plan_;
  const weft::detail::ScheduleState& state_;
  std::vector<std::int64_t> inputs_;
};

}  // namespace weft::graph::detail
