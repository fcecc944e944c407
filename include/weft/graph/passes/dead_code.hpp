// DeadCodeElimination: removes each `let` whose variable is not used.
//
//   let %unused = exp(%x);
//   negative(%x)              →     negative(%x)
//
// One sweep from the result backwards marks what is live, so a chain of dead lets goes at once. The
// language has no side effects except failure. So a `let` stays if its value may fail at run time,
// or if its annotation must be checked then.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>

#include <weft/graph/blocks.hpp>
#include <weft/graph/passes/failures.hpp>
#include <weft/graph/walk.hpp>

namespace weft::graph::detail {

/// Requires: types have been inferred.
inline Expr eliminate_dead_code(const Expr& function) {
  const Blocks blocks(function);
  Failures failures(blocks);
  NodeSet needed{id_of(function)};
  for (std::size_t i = blocks.order().size(); i-- > 0;) {
    const auto& [expr, binds] = blocks.order()[i];
    if (!needed.contains(id_of(expr))) {
      continue;
    }
    if (expr.kind() != ExprKind::let) {
      std::ranges::transform(expr.children(), std::inserter(needed, needed.end()), id_of);
    } else if (!binds) {
      needed.insert(id_of(expr.body()));
    } else if (needed.contains(id_of(expr.variable())) || !open_promises(expr).empty() ||
               failures.may_fail(expr.value())) {
      needed.insert({id_of(expr.variable()), id_of(expr.value())});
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
