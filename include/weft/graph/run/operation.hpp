// One call of an operator or of a fused kernel, as the virtual machine runs it: its types, its
// constants, and the shape function that gives its outputs' extents at run time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <weft/abi/workspace.hpp>
#include <weft/graph/operators/expand.hpp>
#include <weft/graph/text/text.hpp>

namespace weft::graph::detail {

/// The extents of all the tensors, as a key for what is cached by shape.
inline std::vector<std::int64_t> all_extents(const std::vector<Tensor>& tensors) {
  std::vector<std::int64_t> all;
  for (const Tensor& tensor : tensors) {
    std::ranges::copy(tensor.extents(), std::back_inserter(all));
  }
  return all;
}

inline std::vector<Type> types_of(std::span<const Tensor> tensors) {
  return mapped(tensors, [](const Tensor& each) { return each.type(); });
}

/// Its inputs and outputs are tensors: a tuple counts as those in it.
struct Operation {
  Expr function;  ///< A kernel, with checked types
  Span span;
  std::vector<Type> inputs{};
  std::vector<Type> outputs{};
  /// For each input, its value if that is a constant. `run` may have it in a layout of its own.
  std::vector<std::optional<Tensor>> constants{};
  bool is_view = false;
  /// The operator, if it has no definition. It runs on the host.
  const Operator* opaque = nullptr;

  /// Takes the inputs and then the outputs. With no workspace, it finds its own.
  using Run = std::function<void(const std::vector<Tensor>&, const Workspace&)>;
  Run run{};

  bool is_static() const { return function.checked_type().is_static(); }

  bool needs_kernel() const { return !is_view && opaque == nullptr && !outputs.empty(); }

  /// Equal for operations that compute the same.
  std::string key() const { return to_string(function); }

  /// Also checks the inputs against their types.
  std::vector<Type> outputs_for(const std::vector<Tensor>& given) const {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!constants[i]) {
        check_fits(given[i].type(), inputs[i]);
      }
    }
    if (is_static()) {
      return outputs;
    }
    std::vector<Type> types = inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!constants[i]) {  // A constant may have been packed into another shape.
        types[i] = given[i].type();
      }
    }
    check_symbols(types);
    if (opaque != nullptr) {
      return outputs_of_opaque(given);
    }
    const std::vector<std::int64_t> extents = all_extents(given);
    const std::scoped_lock lock(latest->mutex);
    if (latest->outputs.empty() || latest->extents != extents) {
      latest->outputs = defined_outputs(types);
      latest->extents = extents;
    }
    return latest->outputs;
  }

  struct Latest {
    std::mutex mutex;
    std::vector<std::int64_t> extents;
    std::vector<Type> outputs;
  };
  std::shared_ptr<Latest> latest = std::make_shared<Latest>();

 private:
  static void check_fits(const Type& given, const Type& wanted) {
    if (!given.same_as(wanted) && !fits(given, wanted)) {
      throw_error(
          {"a ", to_string(given), " has turned up where the types say ", to_string(wanted)});
    }
  }

  std::vector<Type> defined_outputs(const std::vector<Type>& given) const {
    try {
      Schedule scratch(cpu::generic());
      return define_kernel(scratch, function, given).output_types;
    } catch (const Error&) {
      check_each_operator(function, given);
      throw;
    }
  }

  std::vector<Type> outputs_of_opaque(const std::vector<Tensor>& given) const {
    std::vector<Type> types = opaque->infer(types_of(given), mapped(given, contents_of));
    if (!tuple_type(types).is_static()) {
      throw_error({opaque->users_name(), " is to give ", to_string(tuple_type(types)),
                   "; once its inputs are known, its extents must be numbers"});
    }
    return types;
  }

  void check_symbols(const std::vector<Type>& given) const {
    std::map<std::string, Extent> values;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for (std::size_t axis = 0; const Extent& formula : inputs[i].shape()) {
        const Extent& value = given[i].shape()[axis++];
        if (const Extent& known = values.emplace(to_string(formula), value).first->second;
            !formula.is_any() && known != value) {
          throw_error({"the extents ", to_string(known), " and ", to_string(value),
                       " have turned up where the types say ", to_string(formula), " for both"});
        }
      }
    }
  }
};

/// A kernel of nothing but an operator call. Requires: types have been inferred.
inline Expr as_kernel(const Expr& call) {
  ExprNode inner = call.node();
  for (std::size_t i = 0; Expr & argument : inner.children) {
    const Type type = argument.checked_type();
    argument = Expr(
        {.kind = ExprKind::variable, .name = join({"p", i++}), .annotation = type, .type = type});
  }
  const std::vector<Expr> parameters = inner.children;
  const Type type = function_type(checked_types(parameters), call.checked_type());
  return Expr({.kind = ExprKind::function,
               .children = std::vector{Expr(std::move(inner))},
               .bound = parameters,
               .type = type});
}

/// It has no constants yet. Requires: `call` is of an operator or a kernel, and has a checked type.
inline Operation operation_for(const Expr& call) {
  const Operator* op = call.node().op.get();
  Operation operation{op != nullptr ? as_kernel(call) : call.callee(), call.span()};
  const Type& type = operation.function.checked_type();
  if (!flatten(tuple_type(type.parameters()), operation.inputs) ||
      !flatten(type.result(), operation.outputs)) {
    fail_at(
        call.span(),
        {"a function that is marked Primitive can take and give only tensors, and tuples of them"});
  }
  operation.constants.resize(operation.inputs.size());
  if (op != nullptr && op->fusion == Fusion::opaque) {
    if (!op->run) {
      fail_at(call.span(), {op->users_name(),
                            " has no implementation; give it compute or extern_function, or "
                            "replace it in a pattern pass"});
    }
    operation.opaque = op;
    operation.run = [op, inputs = operation.inputs.size()](const std::vector<Tensor>& tensors,
                                                           const Workspace& /*workspace*/) {
      std::vector<DynamicView> views =
          mapped(tensors, [](const Tensor& each) { return each.view(); });
      std::ranges::for_each(std::span(views).subspan(inputs),
                            [](DynamicView& each) { each.writable = true; });
      op->run(views);
    };
  }
  operation.is_view =
      op != nullptr && (op->fusion == Fusion::view || op->fusion == Fusion::barrier);
  return operation;
}

/// For a kernel's call.
inline DynamicView view_of(const Tensor& tensor, const Device* device) {
  return weft::view(tensor.element_type(), tensor.storage()->data_on(device), tensor.extents());
}

inline std::vector<AnyArgument> host_views(const std::vector<Tensor>& tensors) {
  return mapped(tensors, [](const Tensor& each) { return AnyArgument(view_of(each, nullptr)); });
}

}  // namespace weft::graph::detail
