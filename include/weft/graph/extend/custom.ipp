// Registers custom operators, builds an `Operator` for each call of one, and implements
// FlattenCustomOps.
//
// A call is built in a facade form, which has the same shape for any number of inputs and outputs.
// The pass turns it into a direct call, which patterns and fusion can see:
//
//   builtin.split(custom.facade(builtin.combine(%a, %b), ...)).0     →     custom.call(%a, %b, ...)
//
// `combine` and `split` only pass their tensors on, so removing them changes no value.
#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/builder.hpp>
#include <weft/graph/extend/custom_types.hpp>
#include <weft/graph/module.hpp>
#include <weft/graph/operators/use.hpp>
#include <weft/graph/walk.hpp>
#include <weft/support/registry.hpp>

namespace weft::graph {
namespace detail {

using Declaration = std::shared_ptr<const CustomOperator>;

inline weft::detail::Registry<Declaration>& declarations() {
  static weft::detail::Registry<Declaration> registry("custom operator");
  return registry;
}

WEFT_API bool is_declared(std::string_view name) { return declarations().find(name).has_value(); }

/// With these, a call whose inference functions have names can be read with no declaration.
inline const std::vector<Setting>& facade_settings() {
  using enum AttributeKind;
  static const std::vector<Setting> all{{"custom_name", text},
                                        {"custom_outputs", integer},
                                        {"infer_meta", text, ""},
                                        {"infer_symbolic", text, ""}};
  return all;
}

inline bool is_facade_setting(const std::string& name) {
  return std::ranges::count(facade_settings(), name, &Setting::name) > 0;
}

inline Attribute attribute_in(const Attributes& attributes, const char* name,
                              const Attribute& usual = {}) {
  const auto found = attributes.find(name);
  return found == attributes.end() ? usual : found->second;
}

inline Declaration declaration_for(const Attributes& given) {
  if (!given.contains("custom_name") || !given.contains("custom_outputs")) {
    throw_error(
        {"a call of a custom operator needs the attributes custom_name and custom_outputs"});
  }
  const std::string& name = given.at("custom_name").text();
  if (declarations().find(name) || !given.contains("infer_meta")) {
    return declarations().get(name);
  }
  CustomOperator described{
      .name = name,
      .inputs = variadic,
      .outputs = static_cast<int>(attribute_in(given, "custom_outputs").integer()),
      .infer_meta = given.at("infer_meta").text(),
      .infer_symbolic = attribute_in(given, "infer_symbolic", "").text()};
  for (const auto& [key, value] : given) {
    if (!is_facade_setting(key)) {
      described.attributes.push_back({key, AttributeKind::none});
    }
  }
  return std::make_shared<const CustomOperator>(described);
}

/// The schema's settings are added to `op`.
inline Attributes users_attributes(const CustomOperator& declaration, const Attributes& given,
                                   Operator& op) {
  for (const auto& [name, kind, usual] : declaration.attributes) {
    op.settings.push_back({name, kind, Setting{name, kind}.settle(usual)});
  }
  Attributes all = op.settle(given);
  std::erase_if(all, [](const auto& entry) { return is_facade_setting(entry.first); });
  for (const AttributeSchema& each : declaration.attributes) {
    if (all.emplace(each.name, op.setting(each.name).usual).first->second.kind() ==
        AttributeKind::none) {
      throw_error({declaration.name, " needs the attribute ", each.name});
    }
  }
  return all;
}

inline int count_outputs(const CustomOperator& declaration, const Attributes& attributes,
                         std::size_t inputs) {
  if (declaration.inputs != variadic && std::cmp_not_equal(inputs, declaration.inputs)) {
    throw_error(
        {declaration.name, " takes ", declaration.inputs, " inputs, and is given ", inputs});
  }
  const int* fixed = std::get_if<int>(&declaration.outputs);
  const int count = fixed != nullptr
                        ? *fixed
                        : std::get<1>(declaration.outputs)(static_cast<int>(inputs), attributes);
  if (count < 1) {
    throw_error({declaration.name, " would have ", count, " outputs; it needs at least one"});
  }
  return count;
}

inline Operator custom_operator(const Declaration& declaration, const Attributes& given,
                                bool is_flat, std::size_t arguments) {
  const std::size_t arity = is_flat ? arguments : 1;
  const Fusion fusion = declaration->compute ? Fusion::reduction : Fusion::opaque;
  Operator op{declaration->name, arity, fusion, {}, facade_settings()};
  const Attributes attributes = users_attributes(*declaration, given, op);
  op.name = is_flat ? "custom.call" : "custom.facade";
  op.label = declaration->name;
  op.implementation =
      declaration->compute || declaration->extern_function ? declaration.get() : nullptr;
  op.takes_tuple = !is_flat;
  op.gives_tuple = !is_flat || count_outputs(*declaration, attributes, arguments) > 1;
  op.infer = [=](const std::vector<Type>& inputs,
                 const std::vector<std::optional<Shape>>& contents) {
    const int outputs = count_outputs(*declaration, attributes, inputs.size());
    try {
      if (const Attribute& written = given.at("custom_outputs"); written != outputs) {
        throw_error({"it has ", outputs, " outputs, but custom_outputs is ", to_string(written)});
      }
      return CustomTypes(*declaration, attributes, static_cast<std::size_t>(outputs))
          .run(inputs, contents);
    } catch (const Error& error) {
      throw_error({declaration->name, ": ", error.what()});
    }
  };
  if (declaration->compute) {
    op.define = [=](const Use& use) {
      return use.apart([&] { return declaration->compute(use, use.inputs, attributes); });
    };
  }
  if (declaration->extern_function) {
    op.run = [=](const std::vector<DynamicView>& views) {
      declaration->extern_function(views, attributes);
    };
  }
  if (declaration->gradient) {
    op.gradient = [=](Backward backward) {
      backward.attributes = attributes;
      return declaration->gradient(backward);
    };
  }
  op.in_form = [=](bool flat, std::size_t count) {
    return custom_operator(declaration, given, flat, count);
  };
  return op;
}

WEFT_API std::vector<Operator> facade_operators() {
  const auto pass_on = [](const Use& use) { return use.inputs; };
  const auto family =
      [](const char* name,
         const std::function<Operator(const Attributes&, std::size_t)>& specialize) {
        return Operator{.name = name,
                        .arity = 0,
                        .fusion = Fusion::opaque,
                        .define = {},
                        .specialize = specialize};
      };
  return {family("builtin.combine",
                 [=](const Attributes& /*given*/, std::size_t count) {
                   return Operator{.name = "builtin.combine",
                                   .arity = count,
                                   .fusion = Fusion::injective,
                                   .define = pass_on,
                                   .gives_tuple = true};
                 }),
          {.name = "builtin.split",
           .arity = 1,
           .fusion = Fusion::injective,
           .define = pass_on,
           .takes_tuple = true,
           .gives_tuple = true},
          family("custom.facade",
                 [](const Attributes& given, std::size_t count) {
                   return custom_operator(declaration_for(given), given, false, count);
                 }),
          family("custom.call", [](const Attributes& given, std::size_t count) {
            return custom_operator(declaration_for(given), given, true, count);
          })};
}

inline Attributes facade_attributes(const std::string& name, Attributes attributes,
                                    std::size_t inputs) {
  const Declaration declaration = declarations().get(name);
  Operator op{name, inputs, Fusion::opaque, {}};
  const int outputs =
      count_outputs(*declaration, users_attributes(*declaration, attributes, op), inputs);
  attributes.insert({{"custom_name", name},
                     {"custom_outputs", outputs},
                     {"infer_meta", declaration->infer_meta.name},
                     {"infer_symbolic", declaration->infer_symbolic.name}});
  return attributes;
}

WEFT_API Expr flat_custom(const std::string& name, std::vector<Expr> inputs,
                          Attributes attributes) {
  std::erase_if(attributes, [](const auto& entry) { return is_facade_setting(entry.first); });
  const Attributes all = facade_attributes(name, std::move(attributes), inputs.size());
  return op("custom.call", std::move(inputs), all);
}

inline bool is_call_of(const Expr& expr, std::string_view name) {
  return expr.kind() == ExprKind::operator_call && expr.name() == name;
}

WEFT_API Expr flattened(const Expr& expr) {
  if (is_call_of(expr, "builtin.combine")) {
    return with_span(tuple(expr.children()), expr.span());
  }
  if (is_call_of(expr, "builtin.split")) {
    return expr.children()[0];
  }
  if (expr.kind() == ExprKind::projection && expr.subject().kind() == ExprKind::tuple &&
      expr.index() == 0 && expr.subject().fields().size() == 1 &&
      is_call_of(expr.subject().fields()[0], "custom.call")) {
    return expr.subject().fields()[0];
  }
  if (!is_call_of(expr, "custom.facade") || expr.children()[0].kind() != ExprKind::tuple) {
    return expr;
  }
  ExprNode node = expr.node();
  node.children = expr.children()[0].fields();
  node.op = std::make_shared<const Operator>(node.op->in_form(true, node.children.size()));
  node.name = node.op->name;
  node.type = {};
  const Expr call(std::move(node));
  return call.node().op->gives_tuple ? call : with_span(tuple({call}), call.span());
}

WEFT_API Module flatten_custom_ops(const Module& module) {
  return map_functions(module, [](const Expr& function) { return rewrite(function, flattened); });
}

}  // namespace detail

WEFT_API void register_operator(const CustomOperator& declaration, IfTaken if_taken) {
  const auto check = [&](bool holds, const std::string& cause) {
    if (!holds) {
      detail::throw_error({"register_operator(", declaration.name, "): ", cause});
    }
  };
  const auto& signature = declaration.signature;
  check(!detail::operator_registry().find(declaration.name),
        "that is one of Weft's own; choose another name");
  check(declaration.inputs >= variadic, "give its number of inputs, or variadic");
  check(declaration.outputs.index() == 0 || std::get<1>(declaration.outputs),
        "its function for the number of outputs is empty");
  check(signature || !declaration.infer_meta.empty(), "give it a signature, or infer_meta");
  check(!declaration.compute || !declaration.extern_function,
        "give it compute or extern_function, and not both");
  check(!signature || (!signature->outputs.empty() &&
                       (declaration.inputs == 0 || !signature->inputs.empty())),
        "its signature needs an input and an output");
  std::set<std::string> names;
  for (const auto& [name, kind, usual] : declaration.attributes) {
    check(names.insert(name).second && !detail::is_facade_setting(name) &&
              !name.starts_with("gradient_"),
          "the name of the attribute " + name + " is taken");
    detail::Operator{declaration.name, 0, detail::Fusion::opaque, {}, {{name, kind}}}.settle(
        {{name, usual}});
  }
  detail::declarations().add(declaration.name, std::make_shared<const CustomOperator>(declaration),
                             if_taken);
}

WEFT_API bool unregister_operator(std::string_view name) {
  return detail::declarations().remove(name);
}

WEFT_API std::vector<Expr> custom(const std::string& name, std::vector<Expr> inputs,
                                  Attributes attributes) {
  const Attributes all = detail::facade_attributes(name, std::move(attributes), inputs.size());
  const Expr results =
      op("builtin.split", {op("custom.facade", {op("builtin.combine", std::move(inputs))}, all)});
  std::vector<Expr> outputs;
  while (std::ssize(outputs) < all.at("custom_outputs").integer()) {
    outputs.push_back(results[static_cast<int>(outputs.size())]);
  }
  return outputs;
}

WEFT_API FlattenCustomOps::FlattenCustomOps()
    : Pass(module_pass<Module>({"FlattenCustomOps"}, detail::flatten_custom_ops)) {}

}  // namespace weft::graph
