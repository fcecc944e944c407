// Builds expressions in C++.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weft/graph/expr.hpp>

namespace weft::graph {

/// A new variable. Its name is only for people.
Expr var(std::string name, Type annotation = {});
Expr global(std::string name);
Expr constructor(std::string name);
inline Expr constant(const Tensor& tensor) { return tensor; }

/// A call of an operator. Throws `Error` for a name, a number of arguments or an attribute that it
/// does not have.
Expr op(std::string_view name, std::vector<Expr> arguments, const Attributes& attributes = {});
/// Sorted.
std::vector<std::string> list_operators();

Expr call(const Expr& callee, std::vector<Expr> arguments);
Expr tuple(std::vector<Expr> fields);
/// A value that is a function can call itself through `variable`.
Expr let(const Expr& variable, const Expr& value, const Expr& body);
Expr if_else(const Expr& condition, const Expr& if_true, const Expr& if_false);

struct FunctionOptions {
  Type result{};
  std::vector<Type> type_parameters{};
  Attributes attributes{};
};
Expr function(std::vector<Expr> parameters, const Expr& body, FunctionOptions options = {});

/// The first clause that matches is taken. With `is_complete`, the clauses must be exhaustive.
Expr match(const Expr& subject, const std::vector<Clause>& clauses, bool is_complete = true);

inline Pattern variable_pattern(const Expr& variable) { return {PatternKind::variable, variable}; }
inline Pattern constructor_pattern(std::string name, std::vector<Pattern> fields = {}) {
  return {PatternKind::constructor, {}, std::move(name), std::move(fields)};
}
inline Pattern tuple_pattern(std::vector<Pattern> fields) {
  return {PatternKind::tuple, {}, {}, std::move(fields)};
}

inline Expr concatenate(std::vector<Expr> parts, int axis = 0) {
  return op("concatenate", {tuple(std::move(parts))}, {{"axis", axis}});
}
/// A fusion barrier: it returns its argument, which is never fused with the users of the result.
inline Expr stop_fusion(const Expr& tensor) { return op("annotation.stop_fusion", {tensor}); }

inline Expr operator-(const Expr& a) { return op("negative", {a}); }
inline Expr operator!(const Expr& a) { return op("logical_not", {a}); }
inline Expr operator+(const Expr& a, const Expr& b) { return op("add", {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return op("subtract", {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return op("multiply", {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return op("divide", {a, b}); }
inline Expr operator%(const Expr& a, const Expr& b) { return op("mod", {a, b}); }
inline Expr operator<(const Expr& a, const Expr& b) { return op("less", {a, b}); }
inline Expr operator>(const Expr& a, const Expr& b) { return op("greater", {a, b}); }
inline Expr operator<=(const Expr& a, const Expr& b) { return op("less_equal", {a, b}); }
inline Expr operator>=(const Expr& a, const Expr& b) { return op("greater_equal", {a, b}); }
inline Expr operator==(const Expr& a, const Expr& b) { return op("equal", {a, b}); }
inline Expr operator!=(const Expr& a, const Expr& b) { return op("not_equal", {a, b}); }
// These two do not short-circuit.
inline Expr operator&&(const Expr& a, const Expr& b) { return op("logical_and", {a, b}); }
inline Expr operator||(const Expr& a, const Expr& b) { return op("logical_or", {a, b}); }

}  // namespace weft::graph
