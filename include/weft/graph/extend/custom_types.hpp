// Infers the types of a custom operator's outputs. Its signature, its `infer_meta` and its
// `infer_symbolic` are applied in that order. Each may refine what those before it found, and a
// contradiction is an error.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weft/graph/extend/custom.hpp>
#include <weft/runtime/registry/function_registry.hpp>

namespace weft::graph::detail {

/// It runs on the types of the graph, and again on those of each call's tensors. So a constraint
/// that it cannot decide the first time is checked the second.
class CustomTypes {
 public:
  CustomTypes(const CustomOperator& declaration, const Attributes& attributes, std::size_t outputs)
      : declaration_(declaration), attributes_(attributes), outputs_(outputs) {}

  /// `contents` has those of the inputs that are known, or is empty.
  std::vector<Type> run(const std::vector<Type>& inputs,
                        const std::vector<std::optional<Shape>>& contents) {
    std::vector<Type> types;
    if (declaration_.signature) {
      types = counted(by_signature(*declaration_.signature, inputs), "its signature");
    }
    if (!declaration_.infer_meta.empty()) {
      const auto plain = mapped(inputs, without_symbols);
      refine(types, counted(invoke(declaration_.infer_meta, plain, attributes_), "infer_meta"));
    }
    if (!declaration_.infer_symbolic.empty()) {
      refine(types, by_symbols(inputs, contents, types));
    }
    return mapped(types, [&](const Type& type) {
      return map_extents(type, [&](const Extent& each) { return settled(each); });
    });
  }

 private:
  template <class Result, class... Parameters, class... Arguments>
  static Result invoke(const Inference<Result(Parameters...)>& inference,
                       const Arguments&... arguments) {
    if (inference.callable) {
      return inference.callable(arguments...);
    }
    return get_function(inference.name)(PackedValue::object(arguments)...).template as<Result>();
  }

  template <class T>
  std::vector<T> counted(std::vector<T> all, const char* source) const {
    if (all.size() != outputs_) {
      throw_error({source, " gives ", all.size(), " outputs, but it has ", outputs_});
    }
    return all;
  }

  Extent settled(const Extent& extent) const {
    const Extent known = constraints_.simplified(extent);
    return std::ranges::any_of(known.symbols(), is_fresh_symbol) ? Extent::any() : known;
  }

  /// Each source may know what those before it do not.
  void refine(std::vector<Type>& types, const std::vector<Type>& more) {
    types.resize(more.size());
    for (std::size_t i = 0; i < more.size(); ++i) {
      const Type& old = types[i].kind() == TypeKind::unknown ? more[i] : types[i];
      Shape shape = more[i].shape();
      if (old.element_type() != more[i].element_type() || old.shape().size() != shape.size()) {
        throw_error({"its declaration gives output ", i, " both the types ", to_string(old),
                     " and ", to_string(more[i])});
      }
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        constraints_.add_equal(old.shape()[axis], shape[axis]);
        if (shape[axis].is_any()) {
          shape[axis] = old.shape()[axis];
        }
      }
      types[i] = tensor_type(more[i].element_type(), shape);
    }
  }

  std::vector<Type> by_symbols(const std::vector<Type>& inputs,
                               const std::vector<std::optional<Shape>>& contents,
                               const std::vector<Type>& known) {
    const auto named = [&](const Extent& extent) {
      return extent.is_any() ? Constraints::fresh_symbol() : extent;
    };
    std::vector<Symbolic> described;
    described.reserve(inputs.size());
    for (const Type& each : inputs) {
      described.push_back(
          Symbolic::tensor(mapped(each.shape(), named),
                           contents.empty() ? std::nullopt : contents[described.size()]));
    }
    std::vector<Type> types;
    for (const Symbolic& each :
         counted(invoke(declaration_.infer_symbolic, described, attributes_, &constraints_),
                 "infer_symbolic")) {
      if (each.kind != SymbolicKind::tensor && each.kind != SymbolicKind::nothing) {
        throw_error(
            {"infer_symbolic gives ", to_string(each), " for an output, which is a tensor"});
      }
      const Type& old = known[types.size()];
      types.push_back(
          each.kind == SymbolicKind::tensor ? tensor_type(old.element_type(), each.shape) : old);
    }
    return types;
  }

  /// A symbol of the signature stands for a fresh one, which the constraints then tie to the
  /// inputs.
  Shape instantiated(const Shape& shape) {
    const auto meaning = [&](const std::string& name) {
      if (!symbols_.contains(name)) {
        symbols_[name] = Constraints::fresh_symbol();
      }
      return symbols_[name];
    };
    return mapped(shape, [&](const Extent& each) { return each.substitute(meaning); });
  }

  void match(const TensorSignature& wanted, const Type& given, std::size_t position) {
    const auto* variable = std::get_if<std::string>(&wanted.element_type);
    const DataType element = variable != nullptr
                                 ? elements_.emplace(*variable, given.element_type()).first->second
                                 : std::get<DataType>(wanted.element_type);
    const std::string expected =
        join({"input ", position, " is a ", to_string(given), ", but must be a ",
              to_string(tensor_type(element, wanted.shape))});
    if (element != given.element_type() || wanted.shape.size() != given.shape().size()) {
      throw_error({expected});
    }
    try {
      for (std::size_t axis = 0; const Extent& extent : instantiated(wanted.shape)) {
        constraints_.add_equal(extent, given.shape()[axis++]);
      }
    } catch (const Error&) {
      throw_error({expected, ", with one value for each symbol throughout"});
    }
  }

  std::vector<Type> by_signature(const Signature& signature, const std::vector<Type>& inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      match(signature.inputs[std::min(i, signature.inputs.size() - 1)], inputs[i], i);
    }
    std::vector<TensorSignature> outputs = signature.outputs;
    outputs.resize(std::max(outputs.size(), outputs_), outputs.back());
    return mapped(outputs, [&](const TensorSignature& each) {
      const auto* variable = std::get_if<std::string>(&each.element_type);
      if (variable != nullptr && !elements_.contains(*variable)) {
        throw_error({"no input gives the element type ", *variable});
      }
      return tensor_type(
          variable != nullptr ? elements_[*variable] : std::get<DataType>(each.element_type),
          instantiated(each.shape));
    });
  }

  const CustomOperator& declaration_;
  const Attributes& attributes_;
  std::size_t outputs_;
  Constraints constraints_;
  std::map<std::string, Extent> symbols_;
  std::map<std::string, DataType> elements_;
};

}  // namespace weft::graph::detail
