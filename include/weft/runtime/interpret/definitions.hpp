// The reference evaluator: computes each tensor whole, straight from its definition. It uses no
// schedule and no lowering, so that it can serve as an oracle for both.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include <weft/runtime/interpret/evaluating_backend.hpp>
#include <weft/te/operation.hpp>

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

  /// An `inout`'s old values are in the view of its result, which is written last of all.
  void share_view(BufferId old, BufferId result) {
    arrays_[old].argument = arrays_[result].argument;
  }

  /// Requires: the tensors that it reads have been computed. The stages of a step wait for their
  /// scan.
  void compute(const Operation& operation, const std::vector<const Operation*>& steps) {
    for (const BufferId output : operation.outputs) {
      allocate(output, operation.kind != OperationKind::placeholder);
    }
    if (operation.kind == OperationKind::opaque) {
      execute(operation.statement);
    } else if (operation.kind == OperationKind::scan) {
      scan(operation, steps);
    } else if (operation.kind == OperationKind::compute && operation.scan == OperationId::none) {
      fill(operation, 0);
    }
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

  void allocate(BufferId id, bool has_elements = true) {
    std::vector<std::int64_t> extents;
    for (const ExprId extent : program()[id].shape) {
      extents.push_back(greater(evaluate(extent), 0));
    }
    const std::int64_t count =
        has_elements ? element_count(extents.data(), program()[id].shape.size()) : 0;
    if (count > max_extent) {
      throw_error(
          {"the extents are too large: the reference cannot hold all of ", program()[id].name});
    }
    arrays_[id].extents = extents;
    arrays_[id].elements.assign(static_cast<std::size_t>(count), 0);
    invalidate_memo();
  }

  /// Computes the elements at which the first `depth` axes have their present values.
  void fill(const Operation& operation, int depth) {
    if (arrays_[operation.outputs[0]].elements.empty()) {
      return;
    }
    for_each_point(operation.axes, depth, [&] {
      const std::vector<std::int64_t> values =
          operation.reduces() ? results(operation) : evaluate_all(operation.formula.values);
      std::int64_t position = 0;
      for (int i = 0; const std::int64_t extent : arrays_[operation.outputs[0]].extents) {
        position = position * extent + value_of(operation.axes[i++]);
      }
      for (std::size_t i = 0; const BufferId output : operation.outputs) {
        arrays_[output].elements[static_cast<std::size_t>(position)] = values[i++];
      }
    });
  }

  std::vector<std::int64_t> results(const Operation& operation) {
    std::vector<std::int64_t> accumulators = reduce(operation);
    if (operation.formula.results.empty()) {
      return accumulators;
    }
    for (std::size_t i = 0; const BufferId total : operation.accumulators) {
      arrays_[total].elements = {accumulators[i++]};
    }
    invalidate_memo();
    return evaluate_all(operation.formula.results);
  }

  /// Each state holds the steps so far, and ends as the result.
  void scan(const Operation& operation, const std::vector<const Operation*>& steps) {
    const std::int64_t count = evaluate(operation.shape[0]);
    for (const ScanState& each : operation.states) {
      allocate(each.state);
      std::ranges::copy(arrays_[each.initial].elements, arrays_[each.state].elements.begin());
    }
    for (std::int64_t time = greater(evaluate(operation.first_step), 0); time < count; ++time) {
      for (const Operation* step : steps) {
        set(step->axes[0], time);
        fill(*step, 1);
      }
      for (const ScanState& each : operation.states) {
        const std::int64_t length = std::ssize(arrays_[each.state].elements) / count;
        std::copy_n(arrays_[each.update].elements.begin() + time * length, length,
                    arrays_[each.state].elements.begin() + time * length);
      }
    }
    for (int i = 0; const ScanState& each : operation.states) {
      arrays_[operation.outputs[i++]].elements = arrays_[each.state].elements;
    }
    invalidate_memo();
  }

  /// The statements of an opaque stage, in order whatever the kinds of its loops.
  void execute(StmtId id) {
    const StmtNode& node = program()[id];
    if (node.kind == StmtKind::call) {
      call(node);
    } else if (node.kind == StmtKind::store) {
      const std::int64_t value = evaluate(node.value());
      arrays_[program()[node.target].buffer()]
          .elements[static_cast<std::size_t>(position_of(node.target))] = value;
      invalidate_memo();
    } else if (node.kind == StmtKind::branch) {
      execute(evaluate(node.condition()) != 0 ? node.body() : node.otherwise());
    } else if (node.kind == StmtKind::loop) {
      for (std::int64_t i = 0, extent = evaluate(node.extent()); i < extent; ++i) {
        set(node.var, i);
        execute(node.body());
      }
    } else {
      if (node.kind == StmtKind::let) {
        set(node.var, evaluate(node.value()));
      }
      std::ranges::for_each(node.buffers, [&](BufferId buffer) { allocate(buffer); });
      std::ranges::for_each(node.children, [&](StmtId child) { execute(child); });
    }
  }

  /// The function gets a dense copy of each tensor.
  void call(const StmtNode& node) {
    std::vector<std::vector<std::int64_t>> memory;  // Words, so that it is aligned for any type
    std::vector<c::Tensor> tensors;
    for (const StmtId child : node.children) {
      tensors.push_back(copy_argument(program()[child], memory));
    }
    tensors.push_back({});
    const Callable& function = program()[node.external()].callable;
    function.invoke()(function.object(), tensors.data());
    for (std::size_t i = 0; const StmtId child : node.children) {
      const ExprNode& first = program()[program()[child].target];
      const c::Tensor& tensor = tensors[i++];
      if (program()[child].target != ExprId::none && program()[child].flag() != StmtFlag::plain) {
        for (std::int64_t position = 0; std::int64_t& bits : arrays_[first.buffer()].elements) {
          bits = load_bits(first.type, element_address(tensor, first.type, position++));
        }
      }
    }
    invalidate_memo();
  }

  c::Tensor copy_argument(const StmtNode& argument,
                          std::vector<std::vector<std::int64_t>>& memory) {
    if (argument.kind == StmtKind::text) {
      const Text& text = program()[argument.label()];
      const std::int64_t* layout =
          memory.emplace_back(std::vector<std::int64_t>{text.size(), 1}).data();
      return {const_cast<char*>(text.data()), c::code_of(Type::uint8), 1, layout, layout + 1};
    }
    if (argument.target == ExprId::none) {
      const Type type = program()[argument.value()].type;
      void* value = memory.emplace_back(1).data();
      store_bits(type, value, evaluate(argument.value()));
      return {value, c::code_of(type), 0, nullptr, nullptr};
    }
    const ExprNode& first = program()[argument.target];
    const Array& array = arrays_[first.buffer()];
    const int rank = first.operands.count;
    std::int64_t* strides = memory.emplace_back(array.extents.size()).data();
    for (int i = 0; i < rank; ++i) {
      strides[i] = element_count(array.extents.data() + i + 1, rank - i - 1);
    }
    const std::int64_t count = element_count(array.extents.data(), rank);
    const c::Tensor copy{memory.emplace_back(static_cast<std::size_t>(count)).data(),
                         c::code_of(first.type), rank, array.extents.data(), strides};
    for (std::int64_t position = 0; position < count; ++position) {
      store_bits(first.type, element_address(copy, first.type, position),
                 element(array, first.type, position));
    }
    return copy;
  }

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

  void for_each_reduction_point(const Operation& operation, const std::function<void()>& visit) {
    const ExprId predicate = operation.formula.predicate;
    for_each_point(operation.formula.reduce_axes, 0, [&] {
      if (predicate == ExprId::none || evaluate(predicate) != 0) {
        visit();
      }
    });
  }

  /// Sums of floats are made in double, and rounded once.
  std::vector<std::int64_t> reduce(const Operation& operation) {
    const Reducer& reducer = operation.reducer;
    std::vector<std::int64_t> accumulators = evaluate_all(reducer.identity);
    std::vector<std::pair<std::size_t, double>> sums;
    for (std::size_t i = 0; i < accumulators.size(); ++i) {
      if (reducer.sums_floats(program(), static_cast<int>(i))) {
        sums.emplace_back(i, from_bits<float>(accumulators[i]));
      }
    }
    for_each_reduction_point(operation, [&] {
      for (auto& [i, sum] : sums) {
        sum += from_bits<float>(evaluate(operation.formula.values[static_cast<int>(i)]));
      }
      if (sums.size() < accumulators.size()) {
        const std::vector<std::int64_t> terms = evaluate_all(operation.formula.values);
        set_all(reducer.left, accumulators.data());
        set_all(reducer.right, terms.data());
        accumulators = evaluate_all(reducer.merged);
      }
    });
    for (const auto& [i, sum] : sums) {
      accumulators[i] = to_bits(round_to_float(sum));
    }
    return accumulators;
  }

  std::int64_t position_of(ExprId access) {
    const ExprNode& node = program()[access];
    std::int64_t position = 0;
    for (int i = 0; const std::int64_t extent : arrays_[node.buffer()].extents) {
      const std::int64_t index = evaluate(node.index(i++));
      if (index < 0 || index >= extent) {
        report(access);
      }
      position = (position * extent) + index;
    }
    return position;
  }

  /// The view of an input has an extent of 1 where it is broadcast.
  static std::int64_t element(const Array& array, Type type, std::int64_t position) {
    if (!array.elements.empty()) {
      return array.elements[static_cast<std::size_t>(position)];
    }
    const c::Tensor& view = *array.argument;
    std::int64_t offset = 0;
    for (int i = view.rank - 1; i >= 0; --i) {
      const std::int64_t extent = array.extents[static_cast<std::size_t>(i)];
      offset += view.extents[i] == 1 ? 0 : position % extent * view.strides[i];
      position /= extent;
    }
    return load_bits(type, static_cast<const std::byte*>(view.data) + offset * size_of(type));
  }

  std::int64_t read(ExprId id, int /*lane*/) override {
    const std::int64_t position = position_of(id);
    return element(arrays_[program()[id].buffer()], program()[id].type, position);
  }

  [[noreturn]] WEFT_NOINLINE void report(ExprId load) const {
    fault({describe(program(), load), " is out of range"});
  }

  TableOf<BufferId, Array> arrays_{program()};
};

}  // namespace weft::detail
