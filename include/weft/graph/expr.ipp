// Makes expressions, and reads their parts.
#pragma once

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include <weft/graph/builder.hpp>
#include <weft/graph/operators/operator.hpp>

namespace weft::graph {
namespace detail {

WEFT_API void append_variables(const Pattern& pattern, std::vector<Expr>& variables, int depth) {
  check_nesting(depth, "a pattern is");
  if (pattern.kind == PatternKind::variable) {
    variables.push_back(pattern.variable);
  }
  for (const Pattern& field : pattern.fields) {
    append_variables(field, variables, depth + 1);
  }
}

inline void replace_variables(Pattern& pattern, std::vector<Expr>::const_iterator& next) {
  if (pattern.kind == PatternKind::variable) {
    pattern.variable = *next++;
  }
  for (Pattern& field : pattern.fields) {
    replace_variables(field, next);
  }
}

inline bool is_kernel(const ExprNode& function) {
  const auto mark = function.attributes.find("Primitive");
  if (function.kind != ExprKind::function || mark == function.attributes.end() ||
      mark->second != Attribute(1) || !function.type_parameters.empty()) {
    return false;
  }
  std::unordered_set<NodeId> seen;
  std::ranges::transform(function.bound, std::inserter(seen, seen.end()), id_of);
  std::vector<Expr> pending = function.children;
  while (!pending.empty()) {
    const Expr expr = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(id_of(expr)).second) {
      continue;
    }
    const ExprKind kind = expr.kind();
    const bool is_scalar = kind == ExprKind::constant && expr.tensor().type().shape().empty();
    if (!is_scalar && kind != ExprKind::operator_call && kind != ExprKind::tuple &&
        kind != ExprKind::projection) {
      return false;
    }
    if (kind == ExprKind::operator_call && !expr.node().op->define) {
      return false;
    }
    pending.insert(pending.end(), expr.children().begin(), expr.children().end());
  }
  return true;
}

}  // namespace detail

WEFT_API Expr::Expr(const Tensor& tensor)
    : Expr({.kind = ExprKind::constant, .tensor = tensor, .type = tensor.type()}) {}

WEFT_API Expr::Expr(detail::ExprNode node) {
  if (std::ranges::any_of(node.children, &Expr::empty)) {
    detail::throw_error({"an Expr that is empty is made part of another; assign it first"});
  }
  for (const Expr& variable : node.bound) {
    if (variable.kind() != ExprKind::variable) {
      detail::throw_error({"only a variable can be bound; make one with graph::var"});
    }
  }
  node.is_kernel = detail::is_kernel(node);
  node_ = std::make_shared<const detail::ExprNode>(std::move(node));
}

WEFT_API const detail::ExprNode& Expr::node() const {
  if (!node_) {
    detail::throw_error({"the Expr is empty; assign it first"});
  }
  return *node_;
}

WEFT_API const detail::ExprNode& Expr::node_of(std::initializer_list<ExprKind> kinds,
                                               const char* part) const {
  constexpr const char* names[] = {
      "a variable", "a global",     "a constructor", "a constant", "an operator call", "a call",
      "a tuple",    "a projection", "a let",         "an if",      "a function",       "a match"};
  if (std::ranges::find(kinds, kind()) == kinds.end()) {
    detail::throw_error(
        {names[static_cast<int>(kind())], " has no ", part, "; test its kind first"});
  }
  return *node_;
}

WEFT_API ExprKind Expr::kind() const { return node().kind; }
WEFT_API const Span& Expr::span() const& { return node().span; }
WEFT_API const Type& Expr::checked_type() const& { return node().type; }
WEFT_API const std::vector<Expr>& Expr::children() const& { return node().children; }
WEFT_API const std::vector<Expr>& Expr::bound_variables() const& { return node().bound; }

WEFT_API const std::string& Expr::name() const& {
  using enum ExprKind;
  return node_of({ExprKind::variable, global, constructor, operator_call}, "name").name;
}
WEFT_API const Type& Expr::annotation() const& {
  return node_of({ExprKind::variable, ExprKind::function}, "annotation").annotation;
}
WEFT_API const Tensor& Expr::tensor() const& {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a constant has one.
  return *node_of({ExprKind::constant}, "tensor").tensor;
}
WEFT_API const std::optional<Tensor>& Expr::default_value() const& {
  return node_of({ExprKind::variable}, "default").tensor;
}
WEFT_API std::span<const Expr> Expr::arguments() const& {
  const std::span<const Expr> all =
      node_of({ExprKind::call, ExprKind::operator_call}, "arguments").children;
  return all.subspan(kind() == ExprKind::call ? 1 : 0);
}
WEFT_API const Expr& Expr::callee() const& {
  return node_of({ExprKind::call}, "callee").children[0];
}
WEFT_API const Attributes& Expr::attributes() const& {
  return node_of({ExprKind::operator_call, ExprKind::function}, "attributes").attributes;
}
WEFT_API const Attribute& Expr::attribute(std::string_view name) const& {
  const detail::ExprNode& call = node_of({ExprKind::operator_call}, "operator");
  const auto given = call.attributes.find(name);
  return given != call.attributes.end() ? given->second : call.op->setting(name).usual;
}
WEFT_API const std::vector<Expr>& Expr::fields() const& {
  return node_of({ExprKind::tuple}, "fields").children;
}
WEFT_API const Expr& Expr::subject() const& {
  return node_of({ExprKind::projection, ExprKind::match}, "subject").children[0];
}
WEFT_API int Expr::index() const { return node_of({ExprKind::projection}, "index").index; }
WEFT_API const Expr& Expr::variable() const& {
  return node_of({ExprKind::let}, "variable").bound[0];
}
WEFT_API const Expr& Expr::value() const& { return node_of({ExprKind::let}, "value").children[0]; }
WEFT_API const Expr& Expr::body() const& {
  return node_of({ExprKind::let, ExprKind::function}, "body").children.back();
}
WEFT_API const Expr& Expr::condition() const& {
  return node_of({ExprKind::if_else}, "condition").children[0];
}
WEFT_API const Expr& Expr::if_true() const& {
  return node_of({ExprKind::if_else}, "branches").children[1];
}
WEFT_API const Expr& Expr::if_false() const& {
  return node_of({ExprKind::if_else}, "branches").children[2];
}
WEFT_API const std::vector<Expr>& Expr::parameters() const& {
  return node_of({ExprKind::function}, "parameters").bound;
}
WEFT_API const std::vector<Type>& Expr::type_parameters() const& {
  return node_of({ExprKind::function}, "type parameters").type_parameters;
}
WEFT_API bool Expr::is_complete() const {
  return node_of({ExprKind::match}, "clauses").is_complete;
}

WEFT_API std::vector<Clause> Expr::clauses() const {
  std::vector<Clause> all;
  for (const Pattern& pattern : node_of({ExprKind::match}, "clauses").patterns) {
    all.push_back({pattern, children()[all.size() + 1]});
  }
  return all;
}

WEFT_API Expr Expr::with_children(std::vector<Expr> children,
                                  std::vector<Expr> bound_variables) const {
  const detail::ExprNode& old = node();
  if (children.size() != old.children.size() || bound_variables.size() != old.bound.size()) {
    detail::throw_error({"with_children: give as many children and variables as the node has"});
  }
  if (std::ranges::equal(children, old.children, &Expr::same_as) &&
      std::ranges::equal(bound_variables, old.bound, &Expr::same_as)) {
    return *this;
  }
  detail::ExprNode changed = old;
  changed.children = std::move(children);
  changed.bound = std::move(bound_variables);
  changed.type = {};
  changed.use_types.clear();
  auto next = changed.bound.cbegin();
  for (Pattern& pattern : changed.patterns) {
    detail::replace_variables(pattern, next);
  }
  return Expr(std::move(changed));
}

WEFT_API Expr Expr::called_with(std::vector<Expr> arguments) const {
  return call(*this, std::move(arguments));
}

WEFT_API Expr Expr::operator[](int index) const {
  if (index < 0) {
    detail::throw_error({"a tuple has no field ", index, "; count from 0"});
  }
  return Expr({.kind = ExprKind::projection, .children = std::vector{*this}, .index = index});
}

WEFT_API Expr var(std::string name, Type annotation) {
  return Expr(
      {.kind = ExprKind::variable, .name = std::move(name), .annotation = std::move(annotation)});
}

WEFT_API Expr global(std::string name) {
  return Expr({.kind = ExprKind::global, .name = std::move(name)});
}

WEFT_API Expr constructor(std::string name) {
  return Expr({.kind = ExprKind::constructor, .name = std::move(name)});
}

WEFT_API Expr op(std::string_view name, std::vector<Expr> arguments, const Attributes& attributes) {
  std::shared_ptr<const detail::Operator> known = detail::operator_registry().get(name);
  if (known->specialize) {
    known =
        std::make_shared<const detail::Operator>(known->specialize(attributes, arguments.size()));
  }
  if (arguments.size() != known->arity) {
    detail::throw_error({name, " takes ", known->arity,
                         known->arity == 1 ? " argument" : " arguments", ", and is given ",
                         arguments.size()});
  }
  return Expr({.kind = ExprKind::operator_call,
               .children = std::move(arguments),
               .name = known->name,
               .op = known,
               .attributes = known->settle(attributes)});
}

WEFT_API std::vector<std::string> list_operators() { return detail::operator_registry().names(); }

WEFT_API Expr call(const Expr& callee, std::vector<Expr> arguments) {
  arguments.insert(arguments.begin(), callee);
  return Expr({ExprKind::call, std::move(arguments)});
}

WEFT_API Expr tuple(std::vector<Expr> fields) { return Expr({ExprKind::tuple, std::move(fields)}); }

WEFT_API Expr let(const Expr& variable, const Expr& value, const Expr& body) {
  return Expr({ExprKind::let, std::vector{value, body}, {variable}});
}

WEFT_API Expr if_else(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return Expr({ExprKind::if_else, std::vector{condition, if_true, if_false}});
}

WEFT_API Expr function(std::vector<Expr> parameters, const Expr& body, FunctionOptions options) {
  function_type({}, {}, options.type_parameters);  // Throws unless they are type parameters.
  return Expr({.kind = ExprKind::function,
               .children = std::vector{body},
               .bound = std::move(parameters),
               .annotation = std::move(options.result),
               .attributes = std::move(options.attributes),
               .type_parameters = std::move(options.type_parameters)});
}

WEFT_API Expr match(const Expr& subject, const std::vector<Clause>& clauses, bool is_complete) {
  detail::ExprNode node{
      .kind = ExprKind::match, .children = std::vector{subject}, .is_complete = is_complete};
  for (const auto& [pattern, body] : clauses) {
    detail::append_variables(pattern, node.bound);
    node.patterns.push_back(pattern);
    node.children.push_back(body);
  }
  return Expr(std::move(node));
}

}  // namespace weft::graph
