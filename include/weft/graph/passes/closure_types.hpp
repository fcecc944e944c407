// The data types that defunctionalization puts in place of function types.
//
// Each function type gets one data type, with a constructor for each function that is used as a
// value of that type. The constructor's fields are what the function captures. A generated `@apply`
// matches on the constructor, and calls that function. defunctionalize.hpp has an example.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/builder.hpp>
#include <weft/graph/module.hpp>
#include <weft/graph/operators/operator.hpp>
#include <weft/graph/walk.hpp>

namespace weft::graph::detail {

class ClosureTypes {
 public:
  /// Requires: types have been inferred. `function_names` has those that are taken.
  ClosureTypes(const Module& source, weft::detail::UniqueNames& function_names)
      : source_(source), function_names_(function_names) {
    const auto look_at = [&](const Type& type) {
      erases_extents_ = erases_extents_ || (type.node().has_functions && !type.is_static());
    };
    for (const Definition& each : source) {
      graph::visit(each.function(), [&](const Expr& expr) {
        if (!expr.same_as(each.function())) {
          look_at(expr.checked_type());
        }
      });
    }
    for (const TypeDefinition& type : source.types()) {
      std::ranges::for_each(type.constructors,
                            [&](const Constructor& each) { look_at(tuple_type(each.fields)); });
    }
  }

  /// `type`, with a data type in place of each function type, and `?` in place of each symbol.
  Type lowered(const Type& type) {
    if (!type.node().has_functions) {
      return without_symbols(type);
    }
    const Type inner = type.with_children(
        mapped(type.children(), [&](const Type& each) { return lowered(each); }));
    return type.kind() == TypeKind::function ? named_type(family_for(inner).data.name) : inner;
  }

  /// The `@apply` that calls closures of this function type.
  Expr apply(const Type& function) { return global(family_named(lowered(function).name()).apply); }

  /// The constructor for a closure of `callee`, whose first arguments have the types `captured`.
  Expr constructor_for(const Type& function, const Expr& callee,
                       const std::vector<Type>& captured) {
    Family& family = family_named(lowered(function).name());
    const auto [known, is_new] = family.constructors.try_emplace({callee.kind(), callee.name()});
    if (is_new) {
      known->second = new_name(family.data.name + '_' + callee.name());
      family.data.constructors.push_back({known->second, captured});
      family.callees.push_back(callee);
    }
    return constructor(known->second);
  }

  /// Whether a value of the type can have a function inside it.
  bool holds_functions(const Type& type) const {
    std::set<std::string> seen;
    std::vector<Type> pending{type};
    bool holds = false;
    while (!pending.empty() && !holds) {
      const Type next = pending.back();
      pending.pop_back();
      holds = next.node().has_functions;
      graph::visit(next, [&](const Type& part) {
        if (part.kind() == TypeKind::data && seen.insert(part.name()).second) {
          std::ranges::for_each(
              source_.type(part.name()).constructors,
              [&](const Constructor& each) { pending.push_back(tuple_type(each.fields)); });
        }
      });
    }
    return holds;
  }

  /// Whether a field has a function whose type varies with the parameters of the data type.
  static bool has_polymorphic_function(const Constructor& constructor) {
    bool has = false;
    graph::visit(tuple_type(constructor.fields), [&](const Type& part) {
      has = has || (part.kind() == TypeKind::function && part.node().has_parameters);
    });
    return has;
  }

  void add_to(Module& module) {
    for (TypeDefinition type : source_.types()) {
      for (Constructor& each : type.constructors) {
        if (!has_polymorphic_function(each)) {
          each.fields = lowered(tuple_type(each.fields)).fields();
        }
      }
      module.add(type);
    }
    for (const auto& [name, family] : families_) {
      module.add(family.data);
      module.add(family.apply, dispatcher(family));
    }
  }

 private:
  struct Family {
    Type function;
    TypeDefinition data;
    std::string apply;
    std::vector<Expr> callees{};
    std::map<std::pair<ExprKind, std::string>, std::string> constructors{};
  };

  std::string new_name(const std::string& wanted) {
    std::string name = type_names_.take(wanted);
    while (source_.has_type(name) || source_.has_constructor(name) ||
           operator_registry().find(name)) {
      name = type_names_.take(wanted);
    }
    return name;
  }

  Family& family_named(const std::string& name) { return families_.at(name); }

  Family& family_for(const Type& given) {
    const Type function =
        erases_extents_ ? map_extents(given, [](const Extent&) { return Extent::any(); }) : given;
    std::string& name = names_[to_string(function)];
    if (name.empty()) {
      name = new_name("Closure");
      families_.emplace(name, Family{function, {name}, function_names_.take("apply")});
    }
    return family_named(name);
  }

  static Expr dispatcher(const Family& family) {
    const auto variables = [](const char* name, const std::vector<Type>& types) {
      return mapped(types, [&](const Type& type) { return var(name, type); });
    };
    std::vector<Expr> parameters = variables("x", family.function.parameters());
    std::vector<Clause> clauses;
    for (const Constructor& each : family.data.constructors) {
      std::vector<Expr> arguments = variables("captured", each.fields);
      const Pattern pattern = constructor_pattern(each.name, mapped(arguments, variable_pattern));
      arguments.insert(arguments.end(), parameters.begin(), parameters.end());
      const Expr value = call(family.callees[clauses.size()], arguments);
      // Two clauses may have different extents where the result type has `?`, so each is annotated.
      const Expr variable = var("result", family.function.result());
      clauses.push_back(
          {pattern, variable.annotation().is_static() ? value : let(variable, value, variable)});
    }
    parameters.insert(parameters.begin(), var("f", named_type(family.data.name)));
    return graph::function(parameters, match(parameters[0], clauses),
                           {.result = family.function.result()});
  }

  const Module& source_;
  weft::detail::UniqueNames& function_names_;
  weft::detail::UniqueNames type_names_;
  /// Where `fn (Tensor[(?), ...])` can meet `fn (Tensor[(5), ...])`, the two must be one data type.
  bool erases_extents_ = false;
  std::map<std::string, std::string> names_;  ///< By the text of the function's type
  std::map<std::string, Family> families_;
};

}  // namespace weft::graph::detail
