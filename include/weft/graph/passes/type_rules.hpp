// The typing rule of each kind of graph expression. Applied to one function, the rules give each
// node a type, which may have unknowns, and hand their constraints to the solver. For example:
//
//   if (%c) { %a } else { %b }     %c is a scalar bool; %a and %b unify with the result
//   %f(%x)                         %f unifies with fn (the type of %x) -> the result
//
// A polymorphic function is instantiated afresh at each use. Nodes are shared, so the type of such
// a use is kept on the node that uses it.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/blocks.hpp>
#include <weft/graph/module.hpp>
#include <weft/graph/passes/relations.hpp>

namespace weft::graph::detail {

/// Whether `type` is polymorphic: a type scheme, in the terms of Hindley and Milner.
inline bool is_scheme(const Type& type) { return !type.node().type_parameters.empty(); }

inline bool is_polymorphic_function(const Expr& expr) {
  return !expr.node().type_parameters.empty();
}

/// What the rules have found for one function. Its types may hold unknowns.
struct Typing {
  NodeMap<Type> types{};
  NodeMap<std::vector<Type>> use_types{};
  /// The symbolic extents of its parameters. Each call instantiates them, as it does type
  /// parameters.
  std::vector<std::string> symbols{};
  Type signature{};
  /// Whether its signature is final, so that its callers can no longer affect it.
  bool is_closed = false;
};

using Typings = std::map<std::string, Typing, std::less<>>;

class TypeRules {
 public:
  /// Gives the function its signature, from its annotations.
  TypeRules(const Module& module, const Definition& definition, Typings& typings,
            Relations& relations)
      : module_(module),
        function_(definition.function()),
        typings_(typings),
        own_(typings[definition.name()]),
        relations_(relations),
        unifier_(relations.types) {
    for (const Expr& parameter : function_.parameters()) {
      map_extents(parameter.annotation(), [&](const Extent& extent) {
        for (const std::string& name : extent.symbols()) {
          if (symbols_.emplace(name, Extent::symbol(name)).second) {
            own_.symbols.push_back(name);
          }
        }
        return extent;
      });
    }
    own_.signature = at_place(function_.span(), [&] {
      return function_type(
          mapped(function_.parameters(), [&](const Expr& each) { return declared(each); }),
          annotated(function_.annotation()), function_.type_parameters());
    });
    own_.is_closed = !own_.signature.node().has_unknowns;
  }

  /// Returns whether it has used the unknowns of another function.
  bool run() {
    const Blocks blocks(function_);
    for (const auto& [expr, binds] : blocks.order()) {
      if (binds && is_polymorphic_function(expr.value())) {
        own_.types[id_of(expr.variable())] = unifier_.fresh_type();
        polymorphic_.insert(id_of(expr.variable()));
      }
    }
    for (const Step& step : blocks.order()) {
      at_place(step.expr.span(), [&] {
        if (step.binds) {
          bind(step.expr);
        } else if (step.expr.kind() == ExprKind::variable) {
          declared(step.expr);
        } else {
          own_.types[id_of(step.expr)] = type_of(step.expr);
        }
        relations_.solve_woken();
      });
    }
    return uses_others_;
  }

 private:
  /// A symbol that no parameter of the whole function has is found by inference.
  Type annotated(const Type& type) {
    const auto meaning = [&](const std::string& name) {
      if (!symbols_.contains(name)) {
        symbols_[name] = unifier_.fresh_extent();
      }
      return symbols_[name];
    };
    return rewrite(type, [&](const Type& part) {
      if (is_scheme(part)) {
        throw_error({"only a function, and the variable of its let, can have type parameters"});
      }
      if (part.kind() == TypeKind::tensor && !part.is_static()) {
        return map_extents(part, [&](const Extent& extent) { return extent.substitute(meaning); });
      }
      return part.kind() == TypeKind::unknown ? unifier_.fresh_type() : part;
    });
  }

  Type declared(const Expr& variable) {
    if (const auto known = own_.types.find(id_of(variable)); known != own_.types.end()) {
      return known->second;
    }
    return own_.types[id_of(variable)] = annotated(variable.annotation());
  }

  static Type without_binders(const Type& function) {
    return function_type(function.parameters(), function.result());
  }

  Type instantiated(const Type& scheme, const std::vector<std::string>& symbols) {
    const auto fresh =
        mapped(scheme.type_parameters(), [&](const Type&) { return unifier_.fresh_type(); });
    const Type type = substitute(without_binders(unifier_.resolve(scheme)),
                                 bindings_of(scheme.type_parameters(), fresh));
    std::map<std::string, Extent> values;
    for (const std::string& name : symbols) {
      values[name] = unifier_.fresh_extent();
    }
    const auto instantiate = [&](const Extent& extent) { return substitute(extent, values); };
    return symbols.empty() ? type : map_extents(type, instantiate);
  }

  /// The type of a child here. One that is polymorphic has another at each use.
  Type use(const Expr& expr, std::size_t position) {
    const Expr& child = expr.children()[position];
    Type type = own_.types.at(id_of(child));
    if (child.kind() == ExprKind::global) {
      const Typing& callee = typings_.at(child.name());
      uses_others_ = uses_others_ || (!callee.is_closed && &callee != &own_);
      if (!callee.is_closed && !callee.symbols.empty()) {
        unifier_.widen_symbols(type);  // This call's symbols are not those of the function's body.
      }
      // Until it is closed, a function's uses of itself keep its own type parameters.
      const bool is_open_recursion = !callee.is_closed && &callee == &own_;
      type = instantiated(is_open_recursion ? without_binders(type) : type, callee.symbols);
    } else if (is_scheme(type)) {
      type = instantiated(type, {});
    } else {
      return type;
    }
    std::vector<Type>& all = own_.use_types[id_of(expr)];
    all.resize(expr.children().size());
    return all[position] = type;
  }

  std::vector<Type> uses(const Expr& expr, std::size_t first) {
    std::vector<Type> all;
    for (std::size_t i = first; i < expr.children().size(); ++i) {
      all.push_back(use(expr, i));
    }
    return all;
  }

  /// The span for an error about a child. A variable's own span is where it is bound, so its use
  /// takes the span of its user.
  static const Span& place_of(const Expr& expr, std::size_t position) {
    const Expr& child = expr.children()[position];
    return child.kind() == ExprKind::variable || child.span().empty() ? expr.span() : child.span();
  }

  void bind(const Expr& let) {
    const Expr& variable = let.variable();
    const Type& written = variable.annotation();
    Type& type = own_.types.at(id_of(variable));
    if (!polymorphic_.contains(id_of(variable))) {
      relations_.require(type, use(let, 0), place_of(let, 0), {"the value of %", variable.name()});
      return;
    }
    const Type scheme = own_.types.at(id_of(let.value()));
    relations_.require(type, without_binders(scheme), let.span(), {"%", variable.name()});
    type = scheme;
    if (written.node().type_parameters.size() == scheme.type_parameters().size()) {
      const Type wanted =
          substitute(without_binders(written),
                     bindings_of(written.type_parameters(), scheme.type_parameters()));
      relations_.require(annotated(wanted), without_binders(scheme), let.span(),
                         {"the value of %", variable.name()});
    } else if (written.kind() != TypeKind::unknown) {
      type = annotated(written);
      relations_.require(type, use(let, 0), let.span(), {"the value of %", variable.name()});
    }
  }

  Type constructor_type(const std::string& name) const {
    const TypeDefinition& data = module_.type_of_constructor(name);
    return function_type(module_.constructor(name).fields, named_type(data.name, data.parameters),
                         data.parameters);
  }

  Type type_of(const Expr& expr) {
    switch (expr.kind()) {
      case ExprKind::global:
        return typings_.at(expr.name()).signature;
      case ExprKind::constructor:
        return constructor_type(expr.name());
      case ExprKind::constant:
        return expr.tensor().type();
      case ExprKind::call:
        return call(expr);
      case ExprKind::tuple:
        return tuple_type(uses(expr, 0));
      case ExprKind::let:
        return use(expr, 1);
      case ExprKind::function:
        return function(expr);
      case ExprKind::if_else:
        relations_.require(tensor_type<bool>(), use(expr, 0), place_of(expr, 0), {"the condition"});
        return branches(expr);
      case ExprKind::match: {
        const Type subject = use(expr, 0);
        for (const Pattern& each : expr.node().patterns) {
          type_pattern(each, subject, expr.span());
        }
        return branches(expr);
      }
      default:
        return relations_.add(expr, uses(expr, 0));
    }
  }

  /// Types flow from the subject down to the pattern's variables, so that the annotation of one
  /// variable is not taken to be true of the others.
  void type_pattern(const Pattern& pattern, const Type& given, const Span& span) {
    std::vector<Type> fields;
    if (pattern.kind == PatternKind::variable) {
      relations_.require(declared(pattern.variable), given, span,
                         {"the value of %", pattern.variable.name()});
    } else if (pattern.kind == PatternKind::tuple) {
      fields = mapped(pattern.fields, [&](const Pattern&) { return unifier_.fresh_type(); });
      relations_.require(given, tuple_type(fields), span, {"a pattern"});
    } else if (pattern.kind == PatternKind::constructor) {
      const Type made = instantiated(constructor_type(pattern.constructor), {});
      relations_.require(given, made.result(), span, {"a pattern"});
      fields = made.parameters();
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      type_pattern(pattern.fields[i], fields[i], span);
    }
  }

  Type branches(const Expr& expr) {
    const std::vector<Type> types = uses(expr, 1);
    const Type result = unifier_.fresh_type();
    for (std::size_t i = 0; i < types.size(); ++i) {
      relations_.require(result, types[i], place_of(expr, i + 1), {"this branch"});
    }
    return result;
  }

  static std::string name_of(const Expr& callee) {
    switch (callee.kind()) {
      case ExprKind::variable:
        return '%' + callee.name();
      case ExprKind::global:
        return '@' + callee.name();
      case ExprKind::constructor:
        return callee.name();
      default:
        return "the function";
    }
  }

  Type call(const Expr& expr) {
    const Type callee = unifier_.head(use(expr, 0));
    const std::vector<Type> arguments = uses(expr, 1);
    const std::string name = name_of(expr.callee());
    if (callee.kind() != TypeKind::function) {
      const Type result = unifier_.fresh_type();
      relations_.require(function_type(arguments, result), callee, expr.span(), {"what is called"});
      return result;
    }
    if (callee.children().size() != arguments.size() + 1) {
      throw_error({name, " takes ", callee.children().size() - 1, " arguments, and is given ",
                   arguments.size()});
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      relations_.require(callee.children()[i], arguments[i], place_of(expr, i + 1),
                         {"argument ", i, " of ", name});
    }
    return callee.result();
  }

  Type function(const Expr& expr) {
    const Type result =
        expr.same_as(function_) ? own_.signature.result() : annotated(expr.annotation());
    const Expr* last = &expr.body();
    while (last->kind() == ExprKind::let) {
      last = &last->body();
    }
    relations_.require(result, use(expr, 0),
                       last->kind() == ExprKind::variable ? expr.span() : last->span(),
                       {"the result"});
    return function_type(
        mapped(expr.parameters(), [&](const Expr& each) { return declared(each); }), result,
        expr.type_parameters());
  }

  const Module& module_;
  const Expr& function_;
  const Typings& typings_;
  Typing& own_;
  Relations& relations_;
  Unifier& unifier_;
  std::map<std::string, Extent> symbols_;
  NodeSet polymorphic_;
  bool uses_others_ = false;
};

}  // namespace weft::graph::detail
