// Defunctionalization: makes a module first-order and monomorphic, by Reynolds's method.
//
// Each function is lifted to a global one, which takes what it captured as its first parameters,
// and is copied for each list of types that it is used at. A function value becomes a constructor
// that holds the captured values, and a call of an unknown function goes through `@apply`:
//
//   def @twice(%f, %x) { %f(%f(%x)) }
//   def @main(%a, %b) { let %shift = fn (%y) { %y + %a }; @twice(%shift, %b) }
//
// becomes, less its lets and annotations,
//
//   type Closure { Closure_shift(float32) }
//   def @shift(%a, %y) { %y + %a }
//   def @apply(%f, %x) { match (%f) { Closure_shift(%captured) => @shift(%captured, %x) } }
//   def @twice(%f, %x) { @apply(%f, @apply(%f, %x)) }
//   def @main(%a, %b) { @twice(Closure_shift(%a), %b) }
//
// This needs the whole program, so that `@apply` has a clause for every function that can reach it.
// A `@main` that takes or returns a function is therefore refused.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/passes/closure_types.hpp>
#include <weft/graph/passes/normal_forms.hpp>

namespace weft::graph::detail {

class Defunctionalizer {
 public:
  /// Requires: `source` is in A-normal form, and types have been inferred.
  explicit Defunctionalizer(const Module& source) : source_(source), closures_(source, names_) {}

  Module run() {
    const Expr& main = source_.function();
    const Type signature = tuple_type(main.checked_type().children());
    if (closures_.holds_functions(signature)) {
      refuse(main,
             "@main takes or returns a function, which its caller could not make or call as data");
    }
    if (tuple_type(main.checked_type().parameters()).node().has_parameters) {
      refuse(main, "@main is polymorphic; give its parameters types");
    }
    instance_of(lambda_for(main, "main", {}), main.checked_type(), {});
    Module result;
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
    for (std::size_t next = 0; next < instances_.size(); ++next) {
      result.add(instances_[next].name, translate(instances_[next]));
    }
    closures_.add_to(result);
    return result;
  }

 private:
  /// A function of the source, with what lifting it to a global needs.
  struct Lambda {
    Expr function;
    std::string name;
    std::vector<Expr> captured;
    std::vector<Type> outer_parameters;
  };

  /// A copy of a function for one binding of its type parameters.
  struct Instance {
    const Lambda* lambda;
    std::string name;
    TypeBindings bindings;
  };

  [[noreturn]] static void refuse(const Expr& expr, const std::string& reason) {
    fail_at(expr.span(), {"Defunctionalization: ", reason});
  }

  const Lambda& lambda_for(const Expr& function, const std::string& name,
                           const TypeBindings& outer) {
    if (lambdas_.contains(id_of(function))) {
      return lambdas_.at(id_of(function));
    }
    Lambda lambda{function, name, {}, mapped(outer, [](const auto& each) { return each.first; })};
    NodeSet seen;
    for (const Expr& variable : free_variables(function)) {
      const Expr& meaning = functions_(variable);
      if (meaning.same_as(function)) {
        continue;
      }
      for (const Expr& each : functions_.has(variable) ? lambdas_.at(id_of(meaning)).captured
                                                       : std::vector{variable}) {
        if (seen.insert(id_of(each)).second) {
          lambda.captured.push_back(each);
        }
      }
    }
    return lambdas_.emplace(id_of(function), std::move(lambda)).first->second;
  }

  /// Finds what the type parameters in `general` stand for in `special`.
  static void deduce(const Type& general, const Type& special, TypeBindings& found) {
    if (general.kind() == TypeKind::parameter) {
      found.emplace_back(general, without_symbols(special));
    }
    for (std::size_t i = 0; general.node().has_parameters && i < general.children().size(); ++i) {
      deduce(general.children()[i], special.children()[i], found);
    }
  }

  /// `type` is that of the use, and `outer` has the bindings there.
  const Instance& instance_of(const Lambda& lambda, const Type& type, const TypeBindings& outer) {
    TypeBindings found;
    if (!instances_.empty()) {
      deduce(lambda.function.checked_type(), type, found);
    }
    TypeBindings bindings;
    for (const Type& each : lambda.outer_parameters) {
      bindings.emplace_back(each, substitute(each, outer));
    }
    for (const Type& each : lambda.function.type_parameters()) {
      bindings.emplace_back(
          each, find_binding(found, each) != nullptr ? substitute(each, found) : tuple_type({}));
    }
    const Type all = tuple_type(mapped(bindings, [](const auto& each) { return each.second; }));
    const Instance*& known = known_[{&lambda, to_string(all)}];
    if (known == nullptr) {
      if (all.node().depth > 64 || all.node().size > 4096 ||
          instances_.size() > lambdas_.size() + 16'384) {
        refuse(lambda.function,
               lambda.name + " is used at too many types, or calls itself at ever larger ones");
      }
      known = &instances_.emplace_back(Instance{&lambda, names_.take(lambda.name), bindings});
    }
    return *known;
  }

  Type lowered(const Type& type) { return closures_.lowered(substitute(type, bindings_)); }

  Expr declare(const Expr& variable) {
    variables_.set(variable, with_span(var(variable.name(), lowered(variable.checked_type())),
                                       variable.span()));
    return variables_(variable);
  }

  Expr translate(const Instance& instance) {
    const Expr& old = instance.lambda->function;
    const bool is_main = &instance == &instances_.front();
    bindings_ = instance.bindings;
    variables_ = {};
    std::vector<Expr> parameters =
        mapped(instance.lambda->captured, [&](const Expr& each) { return declare(each); });
    for (const Expr& each : old.parameters()) {
      parameters.push_back(is_main ? each : declare(each));
    }
    // The body of a kernel has no functions in it, and is not in A-normal form.
    const Expr body = old.node().is_kernel ? call(old, parameters) : child_of(old, 0);
    return with_span(function(parameters, body, {.result = lowered(old.annotation())}), old.span());
  }

  /// Translates a child, which in A-normal form is an atom after any number of lets.
  Expr child_of(const Expr& owner, std::size_t position) {
    LetList lets;
    const Expr* last = &owner;
    for (; last->children()[position].kind() == ExprKind::let; position = 1) {
      last = &last->children()[position];
      const Expr& value = last->value();
      if (value.kind() == ExprKind::function) {
        functions_.set(last->variable(), value);
        lambda_for(value, last->variable().name(), bindings_);
      } else {
        const Expr translated =
            is_atom(value) ? operand(*last, 0) : with_span(step(value), value.span());
        lets.add(declare(last->variable()), translated, last->span());
      }
    }
    return lets.around(operand(*last, position));
  }

  Expr step(const Expr& expr) {
    if (expr.kind() == ExprKind::call && !is_kernel_call(expr)) {
      return invocation(expr);
    }
    const std::vector<Expr> bound =
        mapped(expr.bound_variables(), [&](const Expr& each) { return declare(each); });
    std::ranges::for_each(expr.node().patterns,
                          [&](const Pattern& each) { check_constructors(each, expr); });
    std::vector<Expr> children;
    children.reserve(expr.children().size());
    for (std::size_t i = 0; i < expr.children().size(); ++i) {
      children.push_back(i == 0 && is_kernel_call(expr) ? without_symbols_in(expr.callee())
                                                        : child_of(expr, i));
    }
    return expr.with_children(children, bound);
  }

  /// Copies the kernel, since each variable may be bound only once in a module.
  static Expr without_symbols_in(const Expr& kernel) {
    return rewrite(kernel, [](const Expr& expr) {
      ExprNode node = expr.node();
      node.annotation = without_symbols(node.annotation);
      return Expr(std::move(node));
    });
  }

  void check_constructor(const std::string& name, const Expr& place) const {
    if (ClosureTypes::has_polymorphic_function(source_.constructor(name))) {
      refuse(place, name +
                        " holds a function whose type has a parameter of the data type; make all "
                        "of that type a parameter");
    }
  }

  void check_constructors(const Pattern& pattern, const Expr& place) const {
    if (pattern.kind == PatternKind::constructor) {
      check_constructor(pattern.constructor, place);
    }
    std::ranges::for_each(pattern.fields,
                          [&](const Pattern& each) { check_constructors(each, place); });
  }

  /// A global or a constructor, and the arguments that come before those of a call.
  struct Callee {
    Expr expr{};
    std::vector<Expr> captured{};
  };

  /// Empty unless the child is a function that is known here.
  Callee known_callee(const Expr& parent, std::size_t position) {
    const Expr& child = functions_(parent.children()[position]);
    if (child.kind() == ExprKind::constructor) {
      check_constructor(child.name(), child);
      return {child};
    }
    const bool is_global = child.kind() == ExprKind::global;
    if (!is_global && child.kind() != ExprKind::function) {
      return {};
    }
    const Lambda& lambda = is_global ? lambda_for(source_.function(child.name()), child.name(), {})
                                     : lambda_for(child, "kernel", {});
    const Instance& instance =
        instance_of(lambda, substitute(use_type(parent, position), bindings_), bindings_);
    return {global(instance.name), mapped(lambda.captured, std::cref(variables_))};
  }

  Expr operand(const Expr& parent, std::size_t position) {
    const Callee callee = known_callee(parent, position);
    if (callee.expr.empty()) {
      return variables_(parent.children()[position]);
    }
    const auto types = mapped(callee.captured,
                              [](const Expr& each) { return without_symbols(each.annotation()); });
    return call(closures_.constructor_for(substitute(use_type(parent, position), bindings_),
                                          callee.expr, types),
                callee.captured);
  }

  Expr invocation(const Expr& expr) {
    Callee callee = known_callee(expr, 0);
    if (callee.expr.empty()) {
      callee = {closures_.apply(substitute(use_type(expr, 0), bindings_)),
                {variables_(expr.callee())}};
    }
    for (std::size_t i = 1; i < expr.children().size(); ++i) {
      callee.captured.push_back(operand(expr, i));
    }
    return call(callee.expr, callee.captured);
  }

  const Module& source_;
  weft::detail::UniqueNames names_;
  ClosureTypes closures_;
  NodeMap<Lambda> lambdas_;
  Replacements functions_;  ///< The function that each let-bound variable names
  std::deque<Instance> instances_;
  std::map<std::pair<const Lambda*, std::string>, const Instance*> known_;
  // Of the instance that is being translated.
  TypeBindings bindings_;
  Replacements variables_;
};

}  // namespace weft::graph::detail
