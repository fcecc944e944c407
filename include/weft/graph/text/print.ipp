// Prints modules and expressions in Relay's text format, which `parse` reads back. Each
// intermediate node gets a numbered line, as in `%0 = exp(%x);`, in the block where it is computed.
#pragma once

#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/blocks.hpp>
#include <weft/graph/operators/operator.hpp>
#include <weft/graph/spelling.hpp>
#include <weft/graph/text/metadata.hpp>

namespace weft::graph {
namespace detail {

/// The tensors that have no literals.
class ConstantTable {
 public:
  std::vector<Tensor> tensors;

  std::string spell(const Tensor& tensor) {
    if (tensor.type().shape().empty() && !has_nan(tensor)) {
      return to_string(tensor);
    }
    const auto [place, is_new] =
        places_.try_emplace({tensor.storage().get(), to_string(tensor.type())}, tensors.size());
    if (is_new) {
      tensors.push_back(tensor);
    }
    return join({"meta[relay.Constant][", place->second, "]"});
  }

 private:
  /// A NaN goes into the table, since a literal would lose its payload.
  static bool has_nan(const Tensor& scalar) {
    const DataType type = scalar.element_type();
    return weft::detail::is_float(type) && weft::detail::is_nan(type, bits_at(scalar, 0));
  }

  std::map<std::pair<const Storage*, std::string>, std::size_t> places_;
};

/// Gives the type parameters of one definition names that differ, and that no data type has.
class TypePrinter {
 public:
  explicit TypePrinter(const Module& module) : module_(module) {}

  std::string operator()(const Type& type) {
    return type_text(type, [&](const Type& parameter) { return name_of(parameter); });
  }
  std::vector<std::string> operator()(const std::vector<Type>& types) {
    return mapped(types, std::ref(*this));
  }

 private:
  std::string name_of(const Type& parameter) {
    const auto [place, is_new] = names_.try_emplace(&parameter.node());
    for (bool is_free = !is_new; !is_free; is_free = !module_.has_type(place->second)) {
      place->second = unique_.take(parameter.name());
    }
    return bare_name_text(place->second);
  }

  const Module& module_;
  weft::detail::UniqueNames unique_;
  std::map<const TypeNode*, std::string> names_;
};

inline Attributes spelled_attributes(const Expr& call) {
  Attributes all = call.attributes();
  for (const Setting& each : call.node().op->settings) {
    if (each.is_ambiguous()) {
      all.emplace(each.name, each.usual);
    }
  }
  return all;
}

class ExprPrinter {
 public:
  ExprPrinter(const Expr& root, const Module& module, ConstantTable& constants)
      : blocks_(root), module_(module), types_(module), constants_(constants) {}

  std::string whole() {
    std::string text;
    for (const Expr& variable : blocks_.free_variables()) {
      text += "free_var " + declare(variable) + ";\n";
    }
    return text + lines(blocks_.outermost(), "");
  }

  /// What follows `fn `, or the name after `def`.
  std::string function(const Expr& expr, const std::string& indent) {
    const std::string bound = bracketed(types_(expr.type_parameters()));
    std::vector<std::string> parts = mapped(expr.parameters(), [&](const Expr& each) {
      const std::optional<Tensor>& given = each.default_value();
      const std::string text = declare(each);
      return given ? text + " = " + constants_.spell(*given) : text;
    });
    std::ranges::copy(attribute_texts(expr.attributes()), std::back_inserter(parts));
    const std::string result = annotation(" -> ", expr);
    return bound + parenthesized(parts) + result + ' ' + braces(expr, 0, indent);
  }

 private:
  std::string annotation(const char* mark, const Expr& expr) {
    return expr.annotation().kind() == TypeKind::unknown ? "" : mark + types_(expr.annotation());
  }

  /// That of a variable, or of a node that has a line of its own.
  const std::string& name(const Expr& expr) {
    std::string& text = texts_[id_of(expr)];
    if (text.empty()) {
      text = '%' + name_text(unique_.take(is_atom(expr) ? expr.name() : join({lines_++})));
    }
    return text;
  }

  std::string declare(const Expr& variable) { return name(variable) + annotation(": ", variable); }

  std::string operand(const Expr& expr) {
    switch (expr.kind()) {
      case ExprKind::global:
        return '@' + name_text(expr.name());
      case ExprKind::constant:
        return constants_.spell(expr.tensor());
      case ExprKind::constructor:
        return bare_name_text(expr.name());
      default:
        return name(expr);
    }
  }

  std::vector<std::string> operands(std::span<const Expr> exprs) {
    return mapped(exprs, [&](const Expr& each) { return operand(each); });
  }

  std::string braces(const Expr& owner, std::size_t position, const std::string& indent) {
    return "{\n" + lines(*blocks_.inside(owner)[position], indent + "  ") + indent + '}';
  }

  static bool is_empty_construction(const Expr& expr) {
    return expr.kind() == ExprKind::call && expr.callee().kind() == ExprKind::constructor &&
           expr.arguments().empty();
  }

  std::string lines(const Block& block, const std::string& indent) {
    std::string text;
    for (std::size_t i = 0; i < block.steps.size(); ++i) {
      const auto& [expr, binds] = block.steps[i];
      if (binds) {
        const std::string variable = declare(expr.variable());
        text += join({indent, "let ", variable, " = ", operand(expr.value()), ";\n"});
        continue;
      }
      std::string value = definition(expr, indent) + comment(expr);
      const bool can_go_inline = blocks_.is_only_bound(block, i) || expr.same_as(block.result) ||
                                 is_empty_construction(expr);
      if (blocks_.uses(expr) == 1 && can_go_inline) {
        texts_[id_of(expr)] = std::move(value);
      } else {
        text += join({indent, name(expr), " = ", value, ";\n"});
      }
    }
    return text + indent + operand(block.result) + '\n';
  }

  std::string comment(const Expr& expr) {
    if (expr.checked_type().kind() == TypeKind::unknown ||
        (expr.kind() != ExprKind::operator_call && expr.kind() != ExprKind::call)) {
      return "";
    }
    // A name in quotes could end the comment.
    const std::string type = types_(expr.checked_type());
    return is_empty_construction(expr) || type.find('"') != std::string::npos
               ? ""
               : " /* ty=" + type + " */";
  }

  std::string definition(const Expr& expr, const std::string& indent) {
    switch (expr.kind()) {
      case ExprKind::operator_call: {
        std::vector<std::string> parts = operands(expr.arguments());
        std::ranges::copy(attribute_texts(spelled_attributes(expr)), std::back_inserter(parts));
        return expr.name() + parenthesized(parts);
      }
      case ExprKind::call: {
        const std::string callee = before_postfix(expr.callee());
        const bool is_bare = is_empty_construction(expr) && has_no_fields(expr.callee());
        return is_bare ? callee : callee + parenthesized(operands(expr.arguments()));
      }
      case ExprKind::tuple:
        return tuple_text(operands(expr.fields()));
      case ExprKind::projection:
        return join({before_postfix(expr.subject()), ".", expr.index()});
      case ExprKind::function:
        return "fn " + function(expr, indent);
      case ExprKind::if_else: {
        std::string text = "if (" + operand(expr.condition()) + ") ";
        text += braces(expr, 0, indent);
        return text + " else " + braces(expr, 1, indent);
      }
      case ExprKind::match:
        return selection(expr, indent);
      default:
        return braces(expr, 0, indent);
    }
  }

  bool has_no_fields(const Expr& constructor) const {
    return module_.has_constructor(constructor.name()) &&
           module_.constructor(constructor.name()).fields.empty();
  }

  std::string before_postfix(const Expr& expr) {
    const bool needs_parentheses = expr.kind() == ExprKind::constant || is_empty_construction(expr);
    return needs_parentheses ? '(' + operand(expr) + ')' : operand(expr);
  }

  std::string selection(const Expr& expr, const std::string& indent) {
    std::string text =
        join({expr.is_complete() ? "match (" : "match? (", operand(expr.subject()), ") {\n"});
    for (std::size_t i = 0; const Pattern& each : expr.node().patterns) {
      text += indent + "  " + pattern(each) + " => ";
      text += braces(expr, i++, indent + "  ") + ",\n";
    }
    return text + indent + '}';
  }

  std::string pattern(const Pattern& form) {
    const auto fields = mapped(form.fields, [&](const Pattern& each) { return pattern(each); });
    switch (form.kind) {
      case PatternKind::variable:
        return declare(form.variable);
      case PatternKind::tuple:
        return tuple_text(fields);
      case PatternKind::constructor:
        return bare_name_text(form.constructor) + (fields.empty() ? "" : parenthesized(fields));
      default:
        return "_";
    }
  }

  Blocks blocks_;
  const Module& module_;
  TypePrinter types_;
  ConstantTable& constants_;
  weft::detail::UniqueNames unique_;
  NodeMap<std::string> texts_;
  int lines_ = 0;
};

inline std::string definition_text(const TypeDefinition& type, const Module& module) {
  TypePrinter types(module);
  std::string text =
      "type " + bare_name_text(type.name) + bracketed(types(type.parameters)) + " {\n";
  for (const auto& [name, fields] : type.constructors) {
    text +=
        "  " + bare_name_text(name) + (fields.empty() ? "" : parenthesized(types(fields))) + ",\n";
  }
  return text + "}\n";
}

WEFT_API Printed print(const Module& module) {
  ConstantTable constants;
  std::string text = join({"#[version = \"", format_version, "\"]\n"});
  for (const TypeDefinition& type : module.types()) {
    text += '\n' + definition_text(type, module);
  }
  for (const Definition& each : module) {
    text += "\ndef @" + name_text(each.name());
    text += ExprPrinter(each.function(), module, constants).function(each.function(), "") + '\n';
  }
  return {text, constants.tensors};
}

WEFT_API Printed print(const Expr& expr) {
  ConstantTable constants;
  const std::string text = ExprPrinter(expr, Module(), constants).whole();
  return {text, constants.tensors};
}

template <class Printable>
  requires std::same_as<Printable, Module> || std::same_as<Printable, Expr>
std::string whole_text(const Printable& graph) {
  return within_memory({"print the graph"}, [&] {
    const Printed printed = print(graph);
    return printed.text + metadata_text(printed.constants);
  });
}

}  // namespace detail

WEFT_API std::string to_string(const Module& module) { return detail::whole_text(module); }

WEFT_API std::string to_string(const Expr& expr) { return detail::whole_text(expr); }

}  // namespace weft::graph
