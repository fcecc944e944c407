// Computes tensors from their definitions, with no schedule and no lowering.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <weft/lower/signature.hpp>
#include <weft/pass/applied_plan.hpp>
#include <weft/runtime/evaluating_backend.hpp>
#include <weft/runtime/interpret.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

class Reference : public Evaluator {
 public:
  Reference(const Program& program, const Function& function, const c::Tensor* arguments)
      : Evaluator(program) {
    begin_call(function, arguments);
    for (const Parameter& parameter : function.parameters) {
      arrays_[parameter.buffer].argument = arguments++;
    }
  }

  /// Requires: the tensors that it reads have been computed.
  void compute(const Operation& operation) {
    std::vector<std::int64_t> extents;
    for (const ExprId extent : operation.shape) {
      extents.push_back(greater(evaluate(extent), 0));
    }
    const std::int64_t count = element_count(extents.data(), operation.shape.size());
    for (const BufferId output : operation.outputs) {
      arrays_[output].extents = extents;
    }
    if (operation.kind == OperationKind::placeholder || count == 0) {
      return;
    }
    if (count > max_extent) {
      throw_error({"the extents are too large: the reference cannot hold all of ", operation.name});
    }
    for (const BufferId output : operation.outputs) {
      arrays_[output].elements.reserve(static_cast<std::size_t>(count));
    }
    for_each_point(operation.axes, 0, [&] {
      const std::vector<std::int64_t> values =
          operation.reduces() ? reduce(operation) : evaluate_all(operation.formula.values);
      for (std::size_t i = 0; const BufferId output : operation.outputs) {
        arrays_[output].elements.push_back(values[i++]);
      }
    });
  }

  void write_out(const Parameter& output) {
    const Array& array = arrays_[output.buffer];
    for (std::int64_t position = 0; const std::int64_t bits : array.elements) {
      store_bits(output.type, element_address(*array.argument, output.type, position++), bits);
    }
  }

 private:
  /// An input has no elements of its own.
  struct Array {
    std::vector<std::int64_t> extents;
    std::vector<std::int64_t> elements;
    const c::Tensor* argument = nullptr;
  };

  void for_each_point(const Vector<VarId>& axes, int depth, const std::function<void()>& visit) {
    if (depth == axes.size()) {
      visit();
      return;
    }
    const Var& axis = program()[axes[depth]];
    const std::int64_t last = evaluate(axis.max);
    for (std::int64_t i = evaluate(axis.min); i <= last; ++i) {
      set(axes[depth], i);
      for_each_point(axes, depth + 1, visit);
    }
  }

  std::vector<std::int64_t> evaluate_all(const Vector<ExprId>& exprs) {
    std::vector<std::int64_t> values;
    for (const ExprId expr : exprs) {
      values.push_back(evaluate(expr));
    }
    return values;
  }

  void for_each_term(const Operation& operation, const std::function<void()>& visit) {
    const ExprId predicate = operation.formula.predicate;
    for_each_point(operation.reduce_axes, 0, [&] {
      if (predicate == ExprId::none || evaluate(predicate) != 0) {
        visit();
      }
    });
  }

  bool is_float_sum(const Reducer& reducer) const {
    const ExprNode& merged = program()[reducer.merged[0]];
    return reducer.merged.size() == 1 && merged.type == Type::float32 && merged.op == Op::add &&
           program()[merged.lhs()].op == Op::variable && program()[merged.rhs()].op == Op::variable;
  }

  std::vector<std::int64_t> reduce(const Operation& operation) {
    const Reducer& reducer = operation.reducer;
    std::vector<std::int64_t> total = evaluate_all(reducer.identity);
    if (is_float_sum(reducer)) {
      double sum = from_bits<float>(total[0]);
      for_each_term(operation,
                    [&] { sum += from_bits<float>(evaluate(operation.formula.values[0])); });
      return {to_bits(round_to_float(sum))};
    }
    for_each_term(operation, [&] {
      const std::vector<std::int64_t> terms = evaluate_all(operation.formula.values);
      set_all(reducer.left, total.data());
      set_all(reducer.right, terms.data());
      total = evaluate_all(reducer.merged);
    });
    return total;
  }

  std::int64_t read(ExprId id, int /*lane*/) override {
    const ExprNode& node = program()[id];
    const Array& array = arrays_[node.buffer()];
    std::int64_t position = 0;
    for (int i = 0; const std::int64_t extent : array.extents) {
      const std::int64_t index = evaluate(node.index(i++));
      if (index < 0 || index >= extent) {
        report(id);
      }
      position = (position * extent) + index;
    }
    if (array.elements.empty()) {
      return load_bits(node.type, element_address(*array.argument, node.type, position));
    }
    return array.elements[static_cast<std::size_t>(position)];
  }

  [[noreturn]] WEFT_NOINLINE void report(ExprId load) const {
    fault({describe(program(), load), " is out of range"});
  }

  TableOf<BufferId, Array> arrays_{program()};
};

class ReferenceBackend : public EvaluatingBackend {
 public:
  /// The operations live as long as the program does.
  ReferenceBackend(SharedProgram program, Function signature,
                   std::vector<const Operation*> operations)
      : EvaluatingBackend(std::move(program), std::move(signature)),
        operations_(std::move(operations)) {}

  void run(const c::Tensor* arguments, std::byte* /*workspace*/,
           const Scheduler& /*scheduler*/) const override {
    Reference reference(program(), function(), arguments);
    for (const Operation* operation : operations_) {
      reference.compute(*operation);
    }
    for (const Parameter& parameter : function().parameters) {
      if (parameter.kind == ParameterKind::output) {
        reference.write_out(parameter);
      }
    }
  }

 private:
  std::vector<const Operation*> operations_;
};

}  // namespace weft::detail

namespace weft {

WEFT_API RuntimeKernel reference(const AnyPlan& plan, const Target& target) {
  using namespace detail;
  const AppliedPlan applied(plan, target);
  ScheduleState& state = applied.state();
  Function signature;
  std::vector<const Operation*> operations;
  for (const OperationId id : make_signature(state, signature)) {
    if (state[id].kind == OperationKind::opaque) {
      throw_error({"reference: ", state[id].name, " is opaque, and has no definition to follow"});
    }
    if (state[id].kind != OperationKind::copy) {
      operations.push_back(&state[id]);
    }
  }
  return RuntimeKernel(std::make_shared<ReferenceBackend>(applied.program(), std::move(signature),
                                                          std::move(operations)));
}

}  // namespace weft
