// Keeps the definitions of a module, and compares modules.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/builder.hpp>
#include <weft/graph/module.hpp>
#include <weft/graph/operators/operator.hpp>
#include <weft/graph/spelling.hpp>
#include <weft/graph/walk.hpp>
#include <weft/support/registry.hpp>

namespace weft::graph {
namespace detail {

template <class Place>
const Place& place_in(const std::map<std::string, Place, std::less<>>& places,
                      std::string_view name, const char* what) {
  const auto found = places.find(name);
  if (found == places.end()) {
    const auto names = mapped(places, [](const auto& entry) { return entry.first; });
    throw_error(
        {"the module has no ", what, name_text(name),
         names.empty() ? "" : "; the nearest is " + weft::detail::nearest_name(name, names)});
  }
  return found->second;
}

WEFT_API bool are_equal(const TypeDefinition& a, const TypeDefinition& b) {
  const auto agree = [&](const Constructor& x, const Constructor& y) {
    return x.name == y.name && structural_equal(function_type(x.fields, {}, a.parameters),
                                                function_type(y.fields, {}, b.parameters));
  };
  return a.parameters.size() == b.parameters.size() &&
         std::ranges::equal(a.constructors, b.constructors, agree);
}

WEFT_API void check_fields(const TypeDefinition& type) {
  for (const Constructor& constructor : type.constructors) {
    for (const Type& field : constructor.fields) {
      if (field.node().has_unknowns || !structural_equal(field, without_symbols(field))) {
        throw_error({"the constructor ", constructor.name, " has the field ", to_string(field),
                     "; spell out its type, with ? or a type parameter for what varies"});
      }
    }
  }
}

WEFT_API void check_arguments(const Module& module, const Type& type) {
  if (const std::size_t count = module.type(type.name()).parameters.size();
      count != type.arguments().size()) {
    throw_error(
        {type.name(), " has ", count, " type parameters, and is given ", type.arguments().size()});
  }
}

WEFT_API std::vector<std::string> globals_in(const Expr& expr) {
  std::vector<std::string> names;
  graph::visit(expr, [&](const Expr& part) {
    if (part.kind() == ExprKind::global) {
      names.push_back(part.name());
    }
  });
  return names;
}

WEFT_API Module reachable_part(const Module& module) {
  Module part;
  for (const TypeDefinition& type : module.types()) {
    part.add(type);
  }
  std::vector<std::string> names{"main"};
  for (std::size_t next = 0; next < names.size(); ++next) {
    if (const std::string name = names[next]; !part.has_function(name)) {
      part.add(name, module.function(name));
      std::ranges::copy(globals_in(module.function(name)), std::back_inserter(names));
    }
  }
  return part;
}

}  // namespace detail

WEFT_API Definition::Definition(std::string name, Expr function)
    : name_(std::move(name)), function_(std::move(function)) {
  if (function_.kind() != ExprKind::function) {
    detail::throw_error({"@", name_, " must be a function; make one with graph::function"});
  }
}

WEFT_API Module::Module(const Expr& expr) {
  const std::vector<Expr> free = free_variables(expr);
  add("main",
      expr.kind() == ExprKind::function && free.empty() ? expr : graph::function(free, expr));
}

WEFT_API void Module::add(const std::string& name, const Expr& function) {
  if (has_function(name)) {
    detail::throw_error({"@", detail::name_text(name), " is defined twice; rename one"});
  }
  functions_.emplace_back(name, function);
  function_places_.emplace(name, functions_.size() - 1);
}

WEFT_API void Module::add(TypeDefinition type) {
  function_type({}, {}, type.parameters);  // Throws unless they are type parameters.
  const auto claim = [&](const std::string& name, bool is_new) {
    if (!is_new || has_type(name) || has_constructor(name)) {
      detail::throw_error({detail::bare_name_text(name), " is defined twice; rename one"});
    }
  };
  claim(type.name, true);
  Places<std::pair<std::size_t, std::size_t>> places;
  for (const Constructor& each : type.constructors) {
    if (detail::operator_registry().find(each.name)) {
      detail::throw_error({each.name, " is an operator; give the constructor another name"});
    }
    claim(each.name, places.emplace(each.name, std::pair{types_.size(), places.size()}).second);
  }
  constructor_places_.merge(places);
  type_places_.emplace(type.name, types_.size());
  types_.push_back(std::move(type));
}

WEFT_API void Module::add_missing(const Module& other) {
  for (const TypeDefinition& each : other.types()) {
    if (!has_type(each.name)) {
      add(each);
    }
  }
  for (const Definition& each : other) {
    if (!has_function(each.name())) {
      add(each.name(), each.function());
    }
  }
}

WEFT_API void Module::replace(const Definition& definition) {
  functions_[detail::place_in(function_places_, definition.name(), "function @")] = definition;
}

WEFT_API void Module::remove(std::string_view name) {
  const std::size_t place = detail::place_in(function_places_, name, "function @");
  function_places_.erase(function_places_.find(name));
  functions_.erase(functions_.begin() + static_cast<std::ptrdiff_t>(place));
  for (auto& [other, later] : function_places_) {
    later -= later > place ? 1 : 0;
  }
}

WEFT_API const Expr& Module::function(std::string_view name) const& {
  return functions_[detail::place_in(function_places_, name, "function @")].function();
}

WEFT_API const TypeDefinition& Module::type(std::string_view name) const& {
  return types_[detail::place_in(type_places_, name, "type ")];
}

WEFT_API const TypeDefinition& Module::type_of_constructor(std::string_view name) const& {
  return types_[detail::place_in(constructor_places_, name, "constructor ").first];
}

WEFT_API const Constructor& Module::constructor(std::string_view name) const& {
  const auto [type, position] = detail::place_in(constructor_places_, name, "constructor ");
  return types_[type].constructors[position];
}

WEFT_API bool structural_equal(const Module& a, const Module& b) {
  const auto has_type = [&](const TypeDefinition& type) {
    return b.has_type(type.name) && detail::are_equal(type, b.type(type.name));
  };
  const auto has_function = [&](const Definition& each) {
    return b.has_function(each.name()) &&
           structural_equal(each.function(), b.function(each.name()));
  };
  return a.types().size() == b.types().size() && a.end() - a.begin() == b.end() - b.begin() &&
         std::ranges::all_of(a.types(), has_type) && std::ranges::all_of(a, has_function);
}

WEFT_API Module bind_parameters(const Module& module, const std::map<std::string, Tensor>& values) {
  const Expr& main = module.function();
  detail::ExprNode bound = main.node();
  bound.bound.clear();
  bound.type = {};
  std::map<std::string, Tensor> unused = values;
  for (const Expr& parameter : main.parameters()) {
    if (const auto value = values.find(parameter.name()); value == values.end()) {
      bound.bound.push_back(parameter);
    } else if (unused.erase(parameter.name()) == 0) {
      detail::throw_error({"@main has two parameters named %", parameter.name(), "; rename one"});
    } else {
      bound.children[0] = let(parameter, value->second, bound.children[0]);
    }
  }
  if (!unused.empty()) {
    detail::throw_error({"@main has no parameter %", detail::name_text(unused.begin()->first)});
  }
  Module changed = module;
  changed.replace({"main", Expr(std::move(bound))});
  return changed;
}

}  // namespace weft::graph
