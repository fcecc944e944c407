// Checks the arguments of `@main` against the types of its parameters.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/module.hpp>
#include <weft/graph/run/conformance.hpp>
#include <weft/graph/spelling.hpp>
#include <weft/graph/value.hpp>

namespace weft::graph::detail {

/// What a call needs to know of a typed module. It keeps none of the constants.
class ArgumentChecker {
 public:
  explicit ArgumentChecker(const Module& module)
      : parameters(module.function().parameters()), types_(data_types_of(module)) {}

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
    RuntimeTypeChecker checker(types_, false);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (const auto mismatch = checker.add(arguments[i], parameters[i].checked_type())) {
        refuse(parameters[i],
               {"expected ", to_string(mismatch->type), ", but found ", describe(mismatch->value)});
      }
    }
    if (const auto conflict = checker.conflict()) {
      refuse(parameters[conflict->position],
             {"the extent ", to_string(conflict->formula), " is ", to_string(conflict->expected),
              " elsewhere, and ", to_string(conflict->given), " here"});
    }
  }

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

  Module types_;
};

}  // namespace weft::graph::detail
