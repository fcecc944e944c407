// The expressions of the graph language, and the patterns of `match`.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/graph/attribute.hpp>
#include <weft/graph/span.hpp>
#include <weft/graph/tensor.hpp>
#include <weft/graph/type.hpp>

namespace weft::graph {

enum class ExprKind : std::uint8_t {
  variable,
  global,       ///< A function of the module, by name
  constructor,  ///< Of a data type, by name. It is a function; one with no fields must be called.
  constant,
  operator_call,
  call,
  tuple,
  projection,
  let,
  if_else,
  function,
  match,
};

namespace detail {
struct ExprNode;
struct Operator;
}  // namespace detail

struct Clause;

/// A handle of an immutable node. A node that is used twice is computed once, in the innermost
/// block that holds all of its uses. An accessor throws `Error` for a kind that lacks what it
/// gives.
class Expr {
 public:
  /// No expression, until one is assigned.
  Expr() = default;

  // NOLINTBEGIN(google-explicit-constructor): a number or a tensor is a constant, of its own type.
  Expr(const Tensor& tensor);
  template <Element T>
  Expr(T number) : Expr(Tensor(number)) {}
  // NOLINTEND(google-explicit-constructor)

  /// For the functions that make expressions.
  explicit Expr(detail::ExprNode node);

  ExprKind kind() const;
  const Span& span() const&;
  /// What `InferType` has found; until then `_`.
  const Type& checked_type() const&;

  /// Of a variable, a global, a constructor, or the operator of a call.
  const std::string& name() const&;
  /// The type that is written for a variable, or for a function's result; or `_`.
  const Type& annotation() const&;
  const Tensor& tensor() const&;
  /// The default of a parameter of `@main`, which a call may then leave out.
  const std::optional<Tensor>& default_value() const&;

  /// Of either kind of call.
  std::span<const Expr> arguments() const&;
  const Expr& callee() const&;
  /// A function's attributes, or those of an operator call that differ from their defaults.
  const Attributes& attributes() const&;
  /// An attribute of an operator call, or its default.
  const Attribute& attribute(std::string_view name) const&;

  const std::vector<Expr>& fields() const&;
  /// What a projection or a `match` takes apart.
  const Expr& subject() const&;
  int index() const;

  const Expr& variable() const&;
  const Expr& value() const&;
  /// Of a `let` or a function.
  const Expr& body() const&;

  const Expr& condition() const&;
  const Expr& if_true() const&;
  const Expr& if_false() const&;

  const std::vector<Expr>& parameters() const&;
  const std::vector<Type>& type_parameters() const&;

  std::vector<Clause> clauses() const;
  /// False for `match?`.
  bool is_complete() const;

  // For any kind: its subexpressions, the variables that it binds, and a copy with those replaced.
  const std::vector<Expr>& children() const&;
  const std::vector<Expr>& bound_variables() const&;
  Expr with_children(std::vector<Expr> children, std::vector<Expr> bound_variables) const;
  Expr with_children(std::vector<Expr> children) const {
    return with_children(std::move(children), bound_variables());
  }

  /// Whether they are one node. `==` builds a comparison.
  bool same_as(const Expr& other) const { return node_ == other.node_; }
  bool empty() const { return !node_; }

  /// A call of it.
  template <std::convertible_to<Expr>... Arguments>
  Expr operator()(const Arguments&... arguments) const {
    return called_with({Expr(arguments)...});
  }
  /// A projection of it.
  Expr operator[](int index) const;

  // A temporary gives copies, since a reference would outlive it.
  Span span() const&& { return span(); }
  Type checked_type() const&& { return checked_type(); }
  std::string name() const&& { return name(); }
  Type annotation() const&& { return annotation(); }
  Tensor tensor() const&& { return tensor(); }
  std::optional<Tensor> default_value() const&& { return default_value(); }
  Expr callee() const&& { return callee(); }
  Attributes attributes() const&& { return attributes(); }
  Attribute attribute(std::string_view name) const&& { return attribute(name); }
  std::vector<Expr> fields() const&& { return fields(); }
  Expr subject() const&& { return subject(); }
  Expr variable() const&& { return variable(); }
  Expr value() const&& { return value(); }
  Expr body() const&& { return body(); }
  Expr condition() const&& { return condition(); }
  Expr if_true() const&& { return if_true(); }
  Expr if_false() const&& { return if_false(); }
  std::vector<Expr> parameters() const&& { return parameters(); }
  std::vector<Type> type_parameters() const&& { return type_parameters(); }
  std::vector<Expr> children() const&& { return children(); }
  std::vector<Expr> bound_variables() const&& { return bound_variables(); }
  std::vector<Expr> arguments() const&& { return {arguments().begin(), arguments().end()}; }

  /// For the library's own use.
  const detail::ExprNode& node() const;

 private:
  const detail::ExprNode& node_of(std::initializer_list<ExprKind> kinds, const char* part) const;
  Expr called_with(std::vector<Expr> arguments) const;

  std::shared_ptr<const detail::ExprNode> node_;
};

enum class PatternKind : std::uint8_t { wildcard, variable, constructor, tuple };

/// By default `_`.
struct Pattern {
  PatternKind kind = PatternKind::wildcard;
  Expr variable{};
  std::string constructor{};
  std::vector<Pattern> fields{};
};

struct Clause {
  Pattern pattern;
  Expr body;
};

namespace detail {

/// Frees a long chain of expressions without recursion.
struct Children : std::vector<Expr> {
  Children() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): it is that vector.
  Children(std::vector<Expr> all) : std::vector<Expr>(std::move(all)) {}
  Children(const Children&) = default;
  Children(Children&&) = default;
  Children& operator=(const Children&) = default;
  Children& operator=(Children&&) = default;
  ~Children() { release(*this); }
};

struct ExprNode {
  ExprKind kind;
  Children children{};
  std::vector<Expr> bound{};
  Span span{};
  std::string name{};
  Type annotation{};
  std::optional<Tensor> tensor{};
  std::shared_ptr<const Operator> op{};
  Attributes attributes{};
  int index = 0;
  std::vector<Type> type_parameters{};
  std::vector<Pattern> patterns{};
  bool is_complete = true;

  /// A function that is marked `Primitive`, and is only operators on its own parameters.
  bool is_kernel = false;

  Type type{};
  /// The type of each child where it is used here. It is empty unless a child is polymorphic.
  std::vector<Type> use_types{};
};

/// The key of a node in tables.
using NodeId = const ExprNode*;
inline NodeId id_of(const Expr& expr) { return &expr.node(); }

inline std::vector<Type> checked_types(const std::vector<Expr>& exprs) {
  return mapped(exprs, [](const Expr& each) { return each.checked_type(); });
}

inline bool is_atom(const Expr& expr) {
  const ExprKind kind = expr.kind();
  return kind == ExprKind::variable || kind == ExprKind::global || kind == ExprKind::constructor ||
         kind == ExprKind::constant;
}
inline bool is_kernel_call(const Expr& expr) {
  return expr.kind() == ExprKind::call && expr.callee().node().is_kernel;
}

/// Requires: types have been inferred.
inline const Type& use_type(const Expr& expr, std::size_t child) {
  const std::vector<Type>& types = expr.node().use_types;
  return types.empty() ? expr.children()[child].checked_type() : types[child];
}

inline Expr with_span(const Expr& expr, const Span& span) {
  ExprNode node = expr.node();
  node.span = span;
  return Expr(std::move(node));
}

/// Appends the variables that a pattern binds, in the order in which they are written.
void append_variables(const Pattern& pattern, std::vector<Expr>& variables, int depth = 1);

}  // namespace detail
}  // namespace weft::graph
