// Finds the annotations that inference could not prove, which therefore need run-time checks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include <weft/graph/expr.hpp>

namespace weft::graph::detail {

/// Whether the type has an extent to check a value against. A function's are checked at its calls.
inline bool states_extents(const Type& type) {
  return type.kind() != TypeKind::function &&
         (!std::ranges::all_of(type.node().shape, &Extent::is_any) ||
          std::ranges::any_of(type.children(), states_extents));
}

/// The names of its symbols, sorted and without repeats.
inline std::vector<std::string> symbols_in(const Type& type) {
  std::set<std::string> names;
  graph::visit(type, [&](const Type& part) {
    for (const Extent& extent : part.node().shape) {
      const std::vector<std::string> own = extent.symbols();
      names.insert(own.begin(), own.end());
    }
  });
  return {names.begin(), names.end()};
}

/// Whether each value of the type `given` has the type `wanted`. Requires: the two unify.
inline bool implies(const Type& given, const Type& wanted) {
  if (given.same_as(wanted) || given.kind() != wanted.kind()) {
    return true;
  }
  const std::size_t count = wanted.children().size();
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_parameter = wanted.kind() == TypeKind::function && i + 1 < count;
    const Type& own = given.children()[i];
    const Type& other = wanted.children()[i];
    if (is_parameter ? !implies(other, own) : !implies(own, other)) {
      return false;
    }
  }
  return std::ranges::equal(
      given.node().shape, wanted.node().shape,
      [](const Extent& a, const Extent& b) { return b.is_any() || proves_equal(a, b); });
}

/// A child of a node, and the type that the node assumes for it.
struct Promise {
  std::size_t child;
  Type type;
};

/// The assumptions of a `let`, a function, a call, an `if` or a `match` that the child's inferred
/// type does not imply. Requires: types have been inferred.
inline std::vector<Promise> open_promises(const Expr& expr) {
  std::vector<Promise> all;
  if (expr.kind() == ExprKind::let) {
    all.push_back({0, expr.variable().checked_type()});
  } else if (expr.kind() == ExprKind::function) {
    all.push_back({0, expr.checked_type().result()});
  } else if (expr.kind() == ExprKind::call) {
    for (std::size_t i = 1; i < expr.children().size(); ++i) {
      all.push_back({i, use_type(expr, 0).children()[i - 1]});
    }
  } else if (expr.kind() == ExprKind::if_else || expr.kind() == ExprKind::match) {
    for (std::size_t i = 1; i < expr.children().size(); ++i) {
      all.push_back({i, expr.checked_type()});
    }
  }
  std::erase_if(
      all, [&](const Promise& each) { return implies(use_type(expr, each.child), each.type); });
  return all;
}

}  // namespace weft::graph::detail
