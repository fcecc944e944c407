// Removes the lets that are not needed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>

#include <weft/graph/blocks.hpp>
#include <weft/graph/walk.hpp>

namespace weft::graph::detail {

inline Expr eliminate_dead_code(const Expr& function) {
  const Blocks blocks(function);
  NodeSet needed{id_of(function)};
  for (std::size_t i = blocks.order().size(); i-- > 0;) {
    const auto& [expr, binds] = blocks.order()[i];
    if (expr.kind() != ExprKind::let && needed.contains(id_of(expr))) {
      std::ranges::transform(expr.children(), std::inserter(needed, needed.end()), id_of);
    } else if (expr.kind() == ExprKind::let &&
               needed.contains(id_of(binds ? expr.variable() : expr))) {
      needed.insert(id_of(binds ? expr.value() : expr.body()));
    }
  }
  Replacements replaced;
  graph::visit(function, [&](const Expr& expr) {
    const bool is_dead = expr.kind() == ExprKind::let && !needed.contains(id_of(expr.variable()));
    replaced.set(expr, is_dead ? replaced(expr.body()) : replaced.rebuilt(expr));
  });
  return replaced(function);
}

}  // namespace weft::graph::detail
