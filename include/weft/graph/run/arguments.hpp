// Checks the arguments of `@main` against the types of its parameters.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/module.hpp>
#include <weft/graph/spelling.hpp>
#include <weft/graph/value.hpp>

namespace weft::graph::detail {

/// What a call needs to know of a typed module. It keeps none of the constants.
class Interface {
 public:
  explicit Interface(const Module& module) : parameters(module.function().parameters()) {
    std::ranges::for_each(module.types(), [&](const TypeDefinition& each) { types_.add(each); });
  }

  std::vector<Expr> parameters;

  /// Returns them, and then the defaults of the parameters that are left out.
  std::vector<Value> check(std::vector<Value> arguments) const {
    for (std::size_t i = arguments.size(); i < parameters.size(); ++i) {
      if (const std::optional<Tensor>& given = parameters[i].default_value();
          given && i == arguments.size()) {
        arguments.emplace_back(*given);
      }
    }
    check_all(arguments);
    return arguments;
  }

 private:
  void check_all(const std::vector<Value>& arguments) const {
    if (arguments.size() != parameters.size()) {
      const auto names =
          mapped(parameters, [](const Expr& each) { return '%' + name_text(each.name()); });
      throw_error({"the call has ", arguments.size(), " arguments, but @main takes ",
                   parenthesized(names)});
    }
    std::vector<Sighting> extents;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      check(arguments[i], parameters[i], extents);
    }
    std::map<std::string, Extent> symbols;
    for (const auto& [wanted, given, parameter] : extents) {
      if (const auto name = wanted.symbol_name()) {
        symbols.emplace(*name, given);
      }
    }
    for (const auto& [wanted, given, parameter] : extents) {
      if (const Extent value = substitute(wanted, symbols); value.constant() && value != given) {
        refuse(*parameter, {"the extent ", to_string(wanted), " is ", to_string(value),
                            " elsewhere, and ", to_string(given), " here"});
      }
    }
  }

  /// Of an extent that has symbols.
  struct Sighting {
    Extent wanted;
    Extent given;
    const Expr* parameter;
  };

  [[noreturn]] static void refuse(const Expr& parameter, TextPieces cause) {
    throw_error({"argument %", name_text(parameter.name()), ": ", Text(cause)});
  }

  static std::string describe(const Value& value) {
    switch (value.kind()) {
      case ValueKind::tensor:
        return to_string(value.tensor().type());
      case ValueKind::tuple:
        return join({"a tuple of ", value.fields().size()});
      case ValueKind::data:
        return join({value.constructor(), " with ", value.fields().size(), " fields"});
      default:
        return "a closure, which cannot be passed in";
    }
  }

  /// The types of the value's fields, or nothing if it does not have the type.
  std::optional<std::vector<Type>> field_types(const Value& value, const Type& type) const {
    const ValueNode& node = value.node();
    if (type.kind() == TypeKind::parameter && node.kind != ValueKind::closure) {
      return std::vector(node.fields.size(), type);
    }
    if (node.kind == ValueKind::tensor && type.kind() == TypeKind::tensor &&
        fits(value.tensor().type(), type)) {
      return std::vector<Type>{};
    }
    if (node.kind == ValueKind::tuple && type.kind() == TypeKind::tuple) {
      return type.fields();
    }
    if (node.kind != ValueKind::data || type.kind() != TypeKind::data ||
        !types_.has_constructor(node.constructor) ||
        types_.type_of_constructor(node.constructor).name != type.name()) {
      return std::nullopt;
    }
    const TypeBindings bindings =
        bindings_of(types_.type(type.name()).parameters, type.arguments());
    return mapped(types_.constructor(node.constructor).fields,
                  [&](const Type& each) { return substitute(each, bindings); });
  }

  void check(const Value& argument, const Expr& parameter, std::vector<Sighting>& extents) const {
    std::vector<std::pair<const Value*, Type>> pending{{&argument, parameter.checked_type()}};
    std::map<const ValueNode*, Type> seen;
    while (!pending.empty()) {
      const auto [value, type] = pending.back();
      pending.pop_back();
      if (const auto [known, is_new] = seen.try_emplace(&value->node(), type);
          !is_new && structural_equal(known->second, type)) {
        continue;
      }
      const std::vector<Value>& fields = value->node().fields;
      const std::optional<std::vector<Type>> types = field_types(*value, type);
      if (!types || types->size() != fields.size()) {
        refuse(parameter, {"expected ", to_string(type), ", but found ", describe(*value)});
      }
      for (std::size_t i = 0; i < fields.size(); ++i) {
        pending.emplace_back(&fields[i], (*types)[i]);
      }
      for (std::size_t i = 0; !type.is_static() && i < type.node().shape.size(); ++i) {
        extents.push_back({type.shape()[i], value->tensor().type().shape()[i], &parameter});
      }
    }
  }

  Module types_;
};

}  // namespace weft::graph::detail
