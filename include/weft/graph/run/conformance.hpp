// Checks values against types at run time: the arguments of `@main`, and the annotations that
// inference could not prove. A symbol takes the first extent that it meets, and all its other uses
// must agree.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/module.hpp>
#include <weft/graph/promises.hpp>
#include <weft/graph/value.hpp>

namespace weft::graph::detail {

/// A module with only its data types, and so none of its constants.
inline Module data_types_of(const Module& module) {
  Module types;
  for (const TypeDefinition& each : module.types()) {
    types.add(each);
  }
  return types;
}

/// Requires: `constructor` is one of the data type `type`.
inline std::vector<Type> constructor_fields(const Module& types, const std::string& constructor,
                                            const Type& type) {
  const TypeBindings bindings = bindings_of(types.type(type.name()).parameters, type.arguments());
  return mapped(types.constructor(constructor).fields,
                [&](const Type& each) { return substitute(each, bindings); });
}

class RuntimeTypeChecker {
 public:
  /// A part of a value that does not have the expected type.
  struct Mismatch {
    Value value;
    Type type;
  };

  /// An extent that differs from the value of its formula.
  struct Conflict {
    Extent formula;
    Extent given;
    std::size_t position;  ///< Of the value, among those that were added
    Extent expected{};
  };

  /// With `is_typed`, inference has proved everything but the extents, so only those are checked.
  RuntimeTypeChecker(const Module& types, bool is_typed) : types_(types), is_typed_(is_typed) {}

  /// Those that have no value here take the first that they meet.
  std::map<std::string, Extent> symbols;

  std::optional<Mismatch> add(const Value& whole, const Type& whole_type) {
    std::vector<std::pair<const Value*, Type>> pending{{&whole, whole_type}};
    std::map<const ValueNode*, Type> seen;
    while (!pending.empty()) {
      const auto [value, type] = pending.back();
      pending.pop_back();
      if (is_typed_ && !states_extents(type)) {
        continue;
      }
      if (const auto [known, is_new] = seen.try_emplace(&value->node(), type);
          !is_new && structural_equal(known->second, type)) {
        continue;
      }
      const std::vector<Value>& fields = value->node().fields;
      const std::optional<std::vector<Type>> types = field_types(*value, type);
      if (!types || types->size() != fields.size()) {
        return Mismatch{*value, type};
      }
      for (std::size_t i = fields.size(); i-- > 0;) {
        pending.emplace_back(&fields[i], (*types)[i]);
      }
      for (std::size_t i = 0; !type.is_static() && i < type.node().shape.size(); ++i) {
        record_extent(type.shape()[i], value->tensor().type().shape()[i]);
      }
    }
    ++added_;
    return std::nullopt;
  }

  /// The first among all that has been added.
  std::optional<Conflict> conflict() const {
    for (Conflict each : seen_extents_) {
      each.expected = substitute(each.formula, symbols);
      if (each.expected.constant() && each.expected != each.given) {
        return each;
      }
    }
    return std::nullopt;
  }

 private:
  void record_extent(const Extent& formula, const Extent& given) {
    seen_extents_.push_back({formula, given, added_});
    if (const std::optional<std::string> name = formula.symbol_name()) {
      symbols.emplace(*name, given);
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
    return constructor_fields(types_, node.constructor, type);
  }

  const Module& types_;
  bool is_typed_;
  std::vector<Conflict> seen_extents_;
  std::size_t added_ = 0;
};

/// Annotations that are checked as the program runs. The values of a global function's symbols are
/// found as it is entered, and passed to the checks inside it as one tensor.
struct Check {
  std::vector<Type> types;
  std::vector<std::string> subjects;  ///< What errors call each value
  std::vector<std::string> symbols{};
  bool finds_symbols = false;

  /// `values` has one for each type, and then that tensor if it is needed.
  Value run(const Module& module, const std::vector<Value>& values) const {
    RuntimeTypeChecker checker(module, true);
    for (std::size_t i = 0; values.size() > types.size() && i < symbols.size(); ++i) {
      if (const std::int64_t value = values.back().tensor().elements<std::int64_t>()[i];
          value != unknown) {
        checker.symbols.emplace(symbols[i], value);
      }
    }
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (const auto mismatch = checker.add(values[i], types[i])) {
        throw_error({subjects[i], ": a ", to_string(mismatch->value.tensor().type()),
                     " has turned up where the types say ", to_string(mismatch->type)});
      }
    }
    if (const auto conflict = checker.conflict()) {
      throw_error({subjects[conflict->position], ": the extents ", to_string(conflict->expected),
                   " and ", to_string(conflict->given), " have turned up where the types say ",
                   to_string(conflict->formula), " for both"});
    }
    return finds_symbols ? values_in(checker.symbols) : Value();
  }

 private:
  static constexpr std::int64_t unknown = -1;

  Value values_in(const std::map<std::string, Extent>& found) const {
    const auto value_of = [&](const std::string& name) {
      return found.contains(name) ? found.at(name).constant().value_or(unknown) : unknown;
    };
    return Tensor(mapped(symbols, value_of), {std::ssize(symbols)});
  }
};

}  // namespace weft::graph::detail
