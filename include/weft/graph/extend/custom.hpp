// Custom operators: how users declare, register and call their own. Each is a call of one built-in
// facade operator, with its name as an attribute.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <weft/graph/extend/constraints.hpp>
#include <weft/graph/module.hpp>
#include <weft/pass/pass.hpp>
#include <weft/te/builder.hpp>

namespace weft::graph {

/// A callable; or the name of one in the function registry, which is looked up at each use.
template <class Signature>
struct Inference {
  Inference() = default;
  // NOLINTBEGIN(google-explicit-constructor): it is written as the callable, or as the name.
  template <std::convertible_to<std::function<Signature>> F>
  Inference(F callable) : callable(std::move(callable)) {}
  Inference(std::string name) : name(std::move(name)) {}
  Inference(const char* name) : name(name) {}
  // NOLINTEND(google-explicit-constructor)

  bool empty() const { return !callable && name.empty(); }

  std::function<Signature> callable;
  std::string name;
};

/// The tensor type of each output. In both lists, an extent is a number or `?`.
using InferMeta = Inference<std::vector<Type>(const std::vector<Type>& inputs, const Attributes&)>;
/// The shape of each output, from those of the inputs, on which it may put constraints.
using InferSymbolic = Inference<std::vector<Symbolic>(const std::vector<Symbolic>& inputs,
                                                      const Attributes&, Constraints*)>;

/// One input or output of a signature.
struct TensorSignature {
  /// A name stands for any element type, and for the same one throughout.
  std::variant<DataType, std::string> element_type;
  Shape shape{};  ///< Likewise its symbols
};

struct Signature {
  std::vector<TensorSignature> inputs{};  ///< The last serves for any more.
  std::vector<TensorSignature> outputs{};
};

struct AttributeSchema {
  std::string name;
  AttributeKind kind;         ///< `none` admits any.
  Attribute default_value{};  ///< With none, each call must give it.
};

/// What a gradient is made from. `head` has the gradient of each output.
struct Backward {
  std::vector<Expr> inputs;
  std::vector<Expr> outputs;
  std::vector<Expr> head;
  Attributes attributes;
};

inline constexpr int variadic = -1;

/// Each function is given all of the attributes, with defaults filled in.
struct CustomOperator {
  std::string name;
  int inputs = 1;  ///< Or `variadic`
  /// A number, or a function of the number of inputs and of the attributes.
  std::variant<int, std::function<int(int inputs, const Attributes&)>> outputs = 1;
  std::vector<AttributeSchema> attributes{};

  // It needs a signature or `infer_meta`.
  std::optional<Signature> signature{};
  InferMeta infer_meta{};
  InferSymbolic infer_symbolic{};

  // It may have one of these two. With neither, a pattern pass must replace it.
  std::function<std::vector<te::Tensor>(const te::Builder&, const std::vector<te::Tensor>& inputs,
                                        const Attributes&)>
      compute{};
  /// Takes dense views of the inputs and then of the outputs, in the host's memory.
  std::function<void(const std::vector<DynamicView>&, const Attributes&)> extern_function{};

  /// That of each input; an empty `Expr` for none. By default it is derived from `compute`.
  std::function<std::vector<Expr>(const Backward&)> gradient{};
};

/// A call keeps the declaration that there was when it was built or parsed.
void register_operator(const CustomOperator& declaration, IfTaken if_taken = IfTaken::refuse);
/// Returns whether there was one.
bool unregister_operator(std::string_view name);

/// The outputs of a call: `builtin.split(custom.facade(builtin.combine(inputs...)))`.
std::vector<Expr> custom(const std::string& name, std::vector<Expr> inputs,
                         Attributes attributes = {});

/// Makes `custom.call(inputs...)` of each of those. That gives a tuple, unless it has one output.
struct FlattenCustomOps : Pass {
  FlattenCustomOps();
};

namespace detail {

bool is_declared(std::string_view name);

/// A call of a custom operator in its flat form.
Expr flat_custom(const std::string& name, std::vector<Expr> inputs, Attributes attributes);

/// The node, or its flat form if it is part of a facade's call whose operands are flat already.
Expr flattened(const Expr& expr);
Module flatten_custom_ops(const Module& module);

}  // namespace detail
}  // namespace weft::graph
